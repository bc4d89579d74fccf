package io.tailrace.internal.partition;

import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.hash.ExternalHasher;
import io.tailrace.spec.HashFunction;
import org.jspecify.annotations.Nullable;

/** Routes a row to its bucket in Spark or Iceberg. The keys must have passed {@code ExternalKeyTypes}. */
final class ExternalHashRouter implements RowRouter {
    private final ExternalHasher hasher;
    private final int buckets;

    /** Iceberg drops the hash's sign, where Spark takes the remainder that is not negative. */
    private final int mask;

    ExternalHashRouter(HashFunction hash, ColumnView[] keys, int buckets) {
        hasher = switch (hash) {
            case SPARK -> ExternalHasher.spark(keys);
            case ICEBERG -> ExternalHasher.iceberg(keys[0]);
            case TAILRACE -> throw new IllegalArgumentException("HashRouter routes by Tailrace's own hash.");
        };
        this.buckets = buckets;
        mask = hash == HashFunction.ICEBERG ? Integer.MAX_VALUE : -1;
    }

    @Override
    public void route(int @Nullable [] rows, int from, int count, int[] out) {
        hasher.hash(rows, from, count, out);
        for (int i = 0; i < count; i++) {
            out[i] = Math.floorMod(out[i] & mask, buckets);
        }
    }
}
