package io.tailrace;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.hash.ValueHasher;
import io.tailrace.internal.partition.KeyFrequencies;
import io.tailrace.internal.schema.KeyNames;
import io.tailrace.spec.HotKeys;
import io.tailrace.spec.Partitioning;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;

/**
 * Finds the keys of a join's probe side for {@link Partitioning#spreadHotKeys}: those with at least a twentieth of an
 * even partition's rows. Each member of a query gives a sampler its rows, or a random sample of them, and then all call
 * {@link #gather}. A poor sample costs balance, never rows. A sampler holds a bounded summary on the heap, and no Arrow
 * memory. Thread-safe.
 */
public final class HotKeySampler {
    private final Partitioning keys;
    private final KeyColumns columns;
    private final int partitions;

    @GuardedBy("this")
    private final KeyFrequencies frequencies;

    @GuardedBy("this")
    private boolean keepsValues;

    private HotKeySampler(List<String> names, int partitions) {
        Sampling.checkPartitions(partitions);
        this.partitions = partitions;
        keys = Partitioning.hash(names);
        columns = new KeyColumns(names);
        frequencies = new KeyFrequencies(names.size(), partitions);
    }

    /** A sampler of these top-level columns, for an exchange with so many {@linkplain io.tailrace.spec.Exchange#partitions partitions}. */
    public static HotKeySampler of(List<String> columns, int partitions) {
        return new HotKeySampler(columns, partitions);
    }

    /**
     * Makes a hot key of each row, for keys that are known already, as from a table's statistics. Every column is a key
     * column. The caller keeps the vectors.
     *
     * @param shares each key's fraction of the probe side's rows, which only the profile uses
     */
    public static HotKeys hotKeysOf(VectorSchemaRoot keys, DictionaryProvider dictionaries, double[] shares) {
        if (shares.length != keys.getRowCount()) {
            throw new IllegalArgumentException(
                    keys.getRowCount() + " keys need as many shares, not " + shares.length + ".");
        }
        List<String> names = IntStream.range(0, keys.getFieldVectors().size())
                .mapToObj(KeyNames::at)
                .toList();
        KeyColumns columns = new KeyColumns(names);
        BatchView table = new BatchView(columns.layout(keys.getSchema(), dictionaries, Partitioning.hash(names)));
        table.borrow(columns.pick(keys), dictionaries);
        long[] hashes = new long[table.rows];
        new ValueHasher(table.layout).hash(table.columns, null, 0, table.rows, hashes);
        Map<Long, HotKeys.HotKey> distinct = new HashMap<>();
        for (int row = 0; row < hashes.length; row++) {
            distinct.putIfAbsent(hashes[row], new HotKeys.HotKey(hashes[row], shares[row], ""));
        }
        return new HotKeys(List.copyOf(distinct.values()));
    }

    /** From now on keeps each key as text, which the profile then shows. By default no value leaves the sampler. */
    @CanIgnoreReturnValue
    public synchronized HotKeySampler keepValues() {
        keepsValues = true;
        return this;
    }

    /** Like {@link #add(VectorSchemaRoot, DictionaryProvider, double)}, with no dictionary and a weight of 1. */
    public void add(VectorSchemaRoot rows) {
        add(rows, new DictionaryProvider.MapDictionaryProvider(), 1);
    }

    /**
     * Samples rows that have at least the key columns. The caller keeps the vectors.
     *
     * @param weight how many rows each stands for, which is 1 unless they are themselves a sample
     * @throws IllegalArgumentException naming a column that is missing, cannot be a key, or is not valid Arrow
     */
    public synchronized void add(VectorSchemaRoot rows, DictionaryProvider dictionaries, double weight) {
        Sampling.checkWeight(weight);
        VectorSchemaRoot picked = columns.pick(rows);
        BatchView table = new BatchView(columns.layout(rows.getSchema(), dictionaries, keys));
        table.borrow(picked, dictionaries);
        frequencies.add(table, keys.columns(), weight, keepsValues ? row -> text(picked, dictionaries, row) : null);
    }

    private static String text(VectorSchemaRoot keys, DictionaryProvider dictionaries, int row) {
        return keys.getFieldVectors().stream()
                .map(key -> text(key, dictionaries, row))
                .collect(Collectors.joining(", "));
    }

    private static String text(FieldVector key, DictionaryProvider dictionaries, int row) {
        DictionaryEncoding encoding = key.getField().getDictionary();
        if (encoding != null && !key.isNull(row)) {
            int index = (int) ((BaseIntVector) key).getValueAsLong(row);
            return text(dictionaries.lookup(encoding.getId()).getVector(), dictionaries, index);
        }
        Object value = key.getObject(row);
        return value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : String.valueOf(value);
    }

    /**
     * Waits for every member's sample, and returns the same keys on each. Every member calls it, even one with no rows.
     *
     * @param name for {@link Query#allGather}
     * @throws IllegalArgumentException naming a member that sampled another number of columns or partitions
     */
    public HotKeys gather(Query query, String name) throws InterruptedException {
        List<byte[]> summaries = query.allGather(name, summary(Sampling.summaryBytes(query)));
        KeyFrequencies all = new KeyFrequencies(keys.columns().size(), partitions);
        for (int member = 0; member < summaries.size(); member++) {
            if (!all.merge(summaries.get(member))) {
                throw new IllegalArgumentException("Member " + member + " did not sample " + keys + " for " + partitions
                        + " partitions, as this one did.");
            }
        }
        return all.hotKeys();
    }

    private synchronized byte[] summary(int maxBytes) {
        return frequencies.summary(maxBytes);
    }

    /** The hot keys among the rows of this sampler alone. */
    public synchronized HotKeys hotKeys() {
        return frequencies.hotKeys();
    }
}
