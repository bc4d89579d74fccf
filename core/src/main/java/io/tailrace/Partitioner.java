package io.tailrace;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.partition.EncodedSplitPoints;
import io.tailrace.internal.partition.RowRouter;
import io.tailrace.spec.HashFunction;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.spec.SplitPoints;
import java.util.List;
import java.util.Objects;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/** The partition functions of hash and range partitioning, for use outside an exchange. Immutable and thread-safe. */
public final class Partitioner {
    private final KeyColumns keys;
    private final Partitioning partitioning;
    private final int partitions;

    private Partitioner(KeyColumns keys, Partitioning partitioning, int partitions) {
        this.keys = keys;
        this.partitioning = partitioning;
        this.partitions = partitions;
    }

    /**
     * The partitions of {@link Partitioning#hash} and the buckets of {@link Partitioning#bucket}, for these top-level
     * columns in this order. A key's partition depends on its value and on the number of partitions alone, and no
     * release will change it.
     */
    public static Partitioner hash(List<String> columns, int partitions) {
        return hash(HashFunction.TAILRACE, columns, partitions);
    }

    /** The buckets of {@link Partitioning#bucket(HashFunction, List, List)}. */
    public static Partitioner hash(HashFunction hash, List<String> columns, int partitions) {
        if (partitions < 1) {
            throw new IllegalArgumentException("There must be at least one partition, not " + partitions + ".");
        }
        return new Partitioner(new KeyColumns(columns), Partitioning.bucket(hash, columns, List.of(0)), partitions);
    }

    /** The partitions of {@link Partitioning#range}. */
    public static Partitioner range(SplitPoints points) {
        return new Partitioner(KeyColumns.of(points.keys()), Partitioning.range(points), points.partitions());
    }

    /** Like {@link #splitAt(List, VectorSchemaRoot, DictionaryProvider)}, where no key is dictionary-encoded. */
    public static SplitPoints splitAt(List<SortKey> keys, VectorSchemaRoot points) {
        return splitAt(keys, points, new DictionaryProvider.MapDictionaryProvider());
    }

    /**
     * Copies split points from the key columns of some rows, which the caller keeps. Partition {@code p} starts with the
     * key of row {@code p - 1}, and ends before that of row {@code p}.
     *
     * @throws IllegalArgumentException if the rows are out of order, or naming a column that cannot be a sort key
     */
    public static SplitPoints splitAt(List<SortKey> keys, VectorSchemaRoot points, DictionaryProvider dictionaries) {
        KeyColumns columns = KeyColumns.of(keys);
        return EncodedSplitPoints.at(
                columns.sortLayout(points.getSchema(), dictionaries), keys, columns.pick(points), dictionaries);
    }

    /** Like {@link #partition(VectorSchemaRoot, DictionaryProvider)}, where no key is dictionary-encoded. */
    public int[] partition(VectorSchemaRoot rows) {
        return partition(rows, new DictionaryProvider.MapDictionaryProvider());
    }

    /**
     * Returns the partition of each row. The caller keeps the vectors.
     *
     * @throws IllegalArgumentException naming a column that is missing, cannot be a key, or is not valid Arrow
     */
    public int[] partition(VectorSchemaRoot rows, DictionaryProvider dictionaries) {
        BatchView table = new BatchView(keys.layout(rows.getSchema(), dictionaries, partitioning));
        table.borrow(keys.pick(rows), dictionaries);
        int[] out = new int[table.rows];
        router(table).route(null, 0, table.rows, out);
        return out;
    }

    /** A partitioning by buckets only names the function and the keys here: its map is not used. */
    private RowRouter router(BatchView table) {
        if (partitioning instanceof Partitioning.Range) {
            return Objects.requireNonNull(RowRouter.of(partitioning, partitions, table));
        }
        HashFunction hash =
                partitioning instanceof Partitioning.ExternalBucket bucket ? bucket.hash() : HashFunction.TAILRACE;
        return RowRouter.buckets(hash, table, partitioning.columns(), partitions);
    }
}
