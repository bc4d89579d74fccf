package io.tailrace.internal.partition;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.Bits;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.column.PhysicalType;
import io.tailrace.internal.column.RawMemory;
import io.tailrace.internal.hash.NumericHash;
import io.tailrace.internal.hash.ValueHasher;
import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.jspecify.annotations.Nullable;

/** Routes by the hash of key columns. */
final class HashRouter implements RowRouter {
    /** Few enough that the hashes stay in the first-level cache between passes. */
    private static final int ROWS_AT_ONCE = 1024;

    private final ColumnView[] keys;
    private final int partitions;
    private final ValueHasher hasher;
    private long[] hashes = new long[0];

    HashRouter(BatchView table, List<String> columns, int partitions) {
        this.keys = columns.stream().map(table::column).toArray(ColumnView[]::new);
        this.partitions = partitions;
        hasher = new ValueHasher(table.layout);
    }

    @Override
    public void route(int @Nullable [] rows, int from, int count, int[] out) {
        if (rows == null && keys.length == 1 && isPlainInteger(keys[0])) {
            int width = keys[0].type.width;
            routeIntegers(keys[0].first + (long) from * width, width, count, partitions, out);
            return;
        }
        if (hashes.length < Math.min(count, ROWS_AT_ONCE)) {
            hashes = new long[Math.min(2 * count, ROWS_AT_ONCE)];
        }
        for (int done = 0; done < count; done += ROWS_AT_ONCE) {
            int n = Math.min(ROWS_AT_ONCE, count - done);
            hasher.hash(keys, rows, from + done, n, hashes);
            for (int i = 0; i < n; i++) {
                out[done + i] = ValueHasher.partition(hashes[i], partitions);
            }
        }
    }

    private static boolean isPlainInteger(ColumnView key) {
        return key.type.kind == PhysicalType.Kind.FIXED
                && key.type.storage instanceof ArrowType.Int
                && !key.type.unsigned
                && key.validity == Bits.ALL_SET;
    }

    /** The commonest key in one pass, so that the multiplications hide the wait for memory. */
    private static void routeIntegers(long values, int width, int count, int partitions, int[] out) {
        for (int i = 0; i < count; i++) {
            long digest = NumericHash.ofSigned(RawMemory.signed(values, i, width));
            out[i] = ValueHasher.partitionOfOne(digest, partitions);
        }
    }
}
