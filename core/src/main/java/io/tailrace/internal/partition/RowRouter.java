package io.tailrace.internal.partition;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.spec.HashFunction;
import io.tailrace.spec.Partitioning;
import java.util.List;
import java.util.Objects;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.jspecify.annotations.Nullable;

/** Picks the partition of each row of a batch. One thread at a time may use it. */
public interface RowRouter {
    /** In place of a partition, from a router that {@link #replicates}. */
    int EVERY_PARTITION = -1;

    /** Returns null for a partitioning that distributes whole blocks. */
    static @Nullable RowRouter of(Partitioning partitioning, int partitions, BatchView table) {
        if (partitioning instanceof Partitioning.Hash hash) {
            return new HashRouter(table, hash.columns(), partitions);
        }
        if (partitioning instanceof Partitioning.Bucket bucket) {
            return ofBuckets(HashFunction.TAILRACE, table, bucket.columns(), bucket.partitionOfBucket());
        }
        if (partitioning instanceof Partitioning.ExternalBucket bucket) {
            return ofBuckets(bucket.hash(), table, bucket.columns(), bucket.partitionOfBucket());
        }
        if (partitioning instanceof Partitioning.ReplicateNullsAndAny nulls) {
            return new NullReplicatingRouter(
                    table, nulls.columns(), Objects.requireNonNull(of(nulls.byKey(), partitions, table)));
        }
        if (partitioning instanceof Partitioning.SpreadHotKeys spread) {
            return new HotKeyRouter(table, spread.columns(), spread.hotKeys(), partitions, false);
        }
        if (partitioning instanceof Partitioning.ReplicateHotKeys replicate) {
            return new HotKeyRouter(table, replicate.columns(), replicate.hotKeys(), partitions, true);
        }
        if (partitioning instanceof Partitioning.Range range) {
            return new RangeRouter(table, range.points());
        }
        if (partitioning instanceof Partitioning.Custom custom) {
            return new CustomRouter(custom, partitions);
        }
        return null;
    }

    /** Gives each row its key's bucket under that hash function. */
    static RowRouter buckets(HashFunction hash, BatchView table, List<String> columns, int buckets) {
        return hash == HashFunction.TAILRACE
                ? new HashRouter(table, columns, buckets)
                : new ExternalHashRouter(
                        hash, columns.stream().map(table::column).toArray(ColumnView[]::new), buckets);
    }

    private static RowRouter ofBuckets(HashFunction hash, BatchView table, List<String> columns, List<Integer> map) {
        int[] partitionOfBucket = map.stream().mapToInt(Integer::intValue).toArray();
        RowRouter buckets = buckets(hash, table, columns, partitionOfBucket.length);
        return (rows, from, count, out) -> {
            buckets.route(rows, from, count, out);
            for (int i = 0; i < count; i++) {
                out[i] = partitionOfBucket[out[i]];
            }
        };
    }

    /** Called once the view points at these vectors, with the rows that will be routed. */
    default void begin(VectorSchemaRoot root, DictionaryProvider dictionaries, int @Nullable [] rows, int count) {}

    /** Writes the partition of each picked row, from the start of {@code out}. */
    void route(int @Nullable [] rows, int from, int count, int[] out);

    /** Whether it may give {@link #EVERY_PARTITION}. */
    default boolean replicates() {
        return false;
    }
}
