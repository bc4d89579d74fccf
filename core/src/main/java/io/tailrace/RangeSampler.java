package io.tailrace;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.internal.partition.KeySampler;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.spec.SplitPoints;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Finds split points that give even partitions under {@link Partitioning#range}. Each member of a query gives a sampler
 * its rows, or a random sample of them, and then all call {@link #gather}. A sampler holds a bounded sample on the
 * heap, and no Arrow memory. Thread-safe.
 */
public final class RangeSampler {

    /** What becomes of a key that has too many rows for the partitions to be even. */
    public enum FrequentKeys {
        /** Equal keys always go to one partition. */
        KEEP_TOGETHER,
        /** Its rows are spread over neighbouring partitions. Read one after another, those are still in order. */
        SPREAD
    }

    private final KeyColumns columns;
    private final int partitions;

    @GuardedBy("this")
    private final KeySampler sample;

    private RangeSampler(Schema schema, @Nullable DictionaryProvider dictionaries, List<SortKey> keys, int partitions) {
        Sampling.checkPartitions(partitions);
        this.partitions = partitions;
        columns = KeyColumns.of(keys);
        sample = new KeySampler(columns.sortLayout(schema, dictionaries), keys, partitions);
    }

    /**
     * A sampler for a schema in the form that {@link Exchange#builder} takes. Only its key columns matter.
     *
     * @throws IllegalArgumentException naming a column that is missing or cannot be a sort key
     */
    public static RangeSampler of(Schema schema, List<SortKey> keys, int partitions) {
        return new RangeSampler(schema, null, keys, partitions);
    }

    /** For the schema of a {@code VectorSchemaRoot}: see {@link Exchange.Builder#dictionaries}. */
    public static RangeSampler of(Schema schema, DictionaryProvider dictionaries, List<SortKey> keys, int partitions) {
        return new RangeSampler(schema, dictionaries, keys, partitions);
    }

    /** Like {@link #add(VectorSchemaRoot, DictionaryProvider)}, where no key is dictionary-encoded. */
    public void add(VectorSchemaRoot rows) {
        add(rows, new DictionaryProvider.MapDictionaryProvider());
    }

    /** Samples rows that have at least the key columns. The caller keeps the vectors. */
    public void add(VectorSchemaRoot rows, DictionaryProvider dictionaries) {
        add(rows, dictionaries, 1);
    }

    /** Samples rows that are themselves a sample, in which each stands for {@code weight} rows. The caller keeps them. */
    public synchronized void add(VectorSchemaRoot rows, DictionaryProvider dictionaries, double weight) {
        Sampling.checkWeight(weight);
        sample.add(columns.pick(rows), dictionaries, weight);
    }

    /**
     * Waits for every member's sample, and returns the same points on each. Every member calls it, even one with no
     * rows.
     *
     * @param name for {@link Query#allGather}
     * @throws IllegalArgumentException naming a member that sampled other keys, or for another number of partitions
     */
    public SplitPoints gather(Query query, String name, FrequentKeys frequentKeys) throws InterruptedException {
        return gather(query, name, frequentKeys, evenShares());
    }

    /**
     * Like {@link #gather(Query, String, FrequentKeys)}, for partitions of unequal sizes.
     *
     * @param shares the same on every member: each partition's size relative to the others. One of zero gets no rows.
     */
    public SplitPoints gather(Query query, String name, FrequentKeys frequentKeys, int[] shares)
            throws InterruptedException {
        if (shares.length != partitions
                || Arrays.stream(shares).anyMatch(share -> share < 0)
                || Arrays.stream(shares).allMatch(share -> share == 0)) {
            throw new IllegalArgumentException(
                    "Each of the " + partitions + " partitions needs a share, none negative and "
                            + "not all zero, but the shares are " + Arrays.toString(shares) + ".");
        }
        return cut(query.allGather(name, summary(Sampling.summaryBytes(query))), shares, frequentKeys);
    }

    /** The points for the rows of this sampler alone. */
    public SplitPoints splitPoints(FrequentKeys frequentKeys) {
        return cut(List.of(summary(Sampling.MAX_GATHERED_BYTES)), evenShares(), frequentKeys);
    }

    private int[] evenShares() {
        int[] shares = new int[partitions];
        Arrays.fill(shares, 1);
        return shares;
    }

    private synchronized byte[] summary(int maxBytes) {
        return sample.summary(maxBytes);
    }

    private synchronized SplitPoints cut(List<byte[]> summaries, int[] shares, FrequentKeys frequentKeys) {
        return sample.cut(summaries, shares, frequentKeys == FrequentKeys.SPREAD);
    }
}
