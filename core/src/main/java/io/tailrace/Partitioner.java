package io.tailrace;

import io.tailrace.internal.column.Layout;
import io.tailrace.internal.column.RowHasher;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * The partition function of {@link Partitioning#hash}, and the bucket function of {@link Partitioning#bucket}, for use
 * outside an exchange. A key's partition depends on its value and on the number of partitions alone, and no release
 * will change it. Immutable and thread-safe.
 */
public final class Partitioner {
    private static final List<Address> NOWHERE = List.of(new Address("localhost", 1));

    private final Partitioning.Hash keys;
    private final int partitions;

    private Partitioner(Partitioning.Hash keys, int partitions) {
        this.keys = keys;
        this.partitions = partitions;
    }

    /** Hashes these top-level columns, in this order. */
    public static Partitioner hash(List<String> columns, int partitions) {
        if (partitions < 1) {
            throw new IllegalArgumentException("There must be at least one partition, not " + partitions + ".");
        }
        return new Partitioner(new Partitioning.Hash(columns), partitions);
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
        List<Field> all = rows.getSchema().getFields();
        List<String> names = all.stream().map(Field::getName).toList();
        // With a key missing every column is kept, so that the refusal lists them.
        boolean missing = !names.containsAll(keys.columns());
        List<Integer> kept = IntStream.range(0, all.size())
                .filter(i -> missing || (names.get(i) != null && keys.columns().contains(names.get(i))))
                .boxed()
                .toList();
        Schema schema = new Schema(kept.stream().map(all::get).toList());
        List<FieldVector> vectors = kept.stream().map(rows::getVector).toList();
        Exchange exchange = Exchange.builder("partitioner", schema)
                .dictionaries(dictionaries)
                .partitioning(keys)
                .senders(NOWHERE)
                .receivers(NOWHERE)
                .build();
        return new RowHasher(Layout.of(exchange), keys.columns())
                .partition(new VectorSchemaRoot(schema, vectors, rows.getRowCount()), dictionaries, partitions);
    }
}
