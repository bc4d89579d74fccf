package io.tailrace.internal.partition;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.order.EncodedKey;
import io.tailrace.internal.order.RowComparator;
import io.tailrace.internal.order.SortKeyEncoder;
import io.tailrace.spec.SortKey;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/**
 * A bounded sample of one member's keys. It takes one row at random from each stride of the input, which is even for
 * sorted input and unbiased for periodic input. When full, it keeps every other key in sorted order and doubles the
 * stride. One thread at a time may use it.
 */
public final class KeySampler {
    /** A longer key is truncated. */
    static final int MAX_KEY_BYTES = 1024;

    private static final int KEYS_PER_PARTITION = 1024;
    private static final int MIN_KEYS = 1 << 14;
    private static final int MAX_KEYS = 1 << 19;
    private static final long MAX_BYTES = 16 << 20;

    /** The summary places a cut to within this fraction of a partition. */
    private static final int QUANTILES_PER_PARTITION = 64;

    private final BlockLayout layout;
    private final List<SortKey> keys;
    private final int partitions;
    private final int capacity;
    private final BatchView table;
    private final RowComparator order;
    private final SortKeyEncoder encoder;
    /** A fixed seed gives the same input the same points. */
    private final SplittableRandom random = new SplittableRandom(1);

    private List<EncodedKey> sample = new ArrayList<>();
    private long sampleBytes;

    // All in rows of the whole input.
    private double seen;
    private double stride = 1;
    private double strideEnd = 1;
    private double nextPick;

    public KeySampler(BlockLayout layout, List<SortKey> keys, int partitions) {
        this.layout = layout;
        this.keys = List.copyOf(keys);
        this.partitions = partitions;
        capacity = (int) Math.max(MIN_KEYS, Math.min(MAX_KEYS, (long) partitions * KEYS_PER_PARTITION));
        table = new BatchView(layout);
        order = new RowComparator(layout, keys);
        encoder = new SortKeyEncoder(order, MAX_KEY_BYTES);
    }

    /** Samples a batch of the layout, each of whose rows stands for {@code weight} rows. */
    public void add(VectorSchemaRoot root, DictionaryProvider dictionaries, double weight) {
        table.borrow(root, dictionaries);
        double end = seen + table.rows * weight;
        while (nextPick < end) {
            EncodedKey key =
                    EncodedKey.of(order, encoder, table, Math.min(table.rows - 1, (int) ((nextPick - seen) / weight)));
            sample.add(key);
            sampleBytes += key.bytes.length;
            if (sample.size() >= capacity || sampleBytes >= MAX_BYTES) {
                halve();
            }
            nextPick = strideEnd + random.nextDouble() * stride;
            strideEnd += stride;
        }
        seen = end;
    }

    private void halve() {
        Collections.sort(sample);
        List<EncodedKey> kept = new ArrayList<>();
        sampleBytes = 0;
        for (int i = random.nextInt(2); i < sample.size(); i += 2) {
            kept.add(sample.get(i));
            sampleBytes += sample.get(i).bytes.length;
        }
        sample = kept;
        stride *= 2;
    }

    /** Evenly spaced keys with their weights, for {@link #cut}, in at most so many bytes. */
    public byte[] summary(int maxBytes) {
        Collections.sort(sample);
        long quantiles = Math.min(sample.size(), (long) partitions * QUANTILES_PER_PARTITION);
        while (true) {
            KeyQuantiles summary = new KeyQuantiles();
            for (long i = 0; i < quantiles; i++) {
                summary.add(
                        sample.get((int) ((2 * i + 1) * sample.size() / (2 * quantiles))), seen / (double) quantiles);
            }
            if (summary.bytes() <= maxBytes || quantiles <= 1) {
                return summary.write(terms());
            }
            quantiles = quantiles * 3 / 4;
        }
    }

    /**
     * The points that give each partition its share of all members' rows. Equal arguments give equal points.
     *
     * @param spread whether a frequent key may span partitions
     * @throws IllegalArgumentException naming a member whose summary is not for these keys and partitions
     */
    public EncodedSplitPoints cut(List<byte[]> summaries, int[] shares, boolean spread) {
        KeyQuantiles all = new KeyQuantiles();
        for (int member = 0; member < summaries.size(); member++) {
            if (!all.read(summaries.get(member), terms())) {
                throw new IllegalArgumentException("Member " + member + " did not sample the keys " + keys + " for "
                        + partitions + " partitions, as this one did.");
            }
        }
        return new EncodedSplitPoints(layout, keys, all.cuts(shares, spread));
    }

    private int terms() {
        return (keys + " into " + partitions).hashCode();
    }
}
