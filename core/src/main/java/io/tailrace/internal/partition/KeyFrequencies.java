package io.tailrace.internal.partition;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.hash.ValueHasher;
import io.tailrace.spec.HotKeys;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The most frequent key hashes of some rows, as a Misra-Gries summary: when it is full, the median weight is taken
 * from every key. So a key's weight is low by at most the total over the capacity. One thread at a time may use it.
 */
public final class KeyFrequencies {
    /** A key is hot from this fraction of an even partition. */
    private static final double HOT = 0.05;

    /** A key that was met less often may have been met by chance, or is in an input too small to matter. */
    private static final int MIN_HITS = 16;

    private static final int KEYS_PER_PARTITION = 256;
    private static final int MAX_CAPACITY = 1 << 15;
    private static final int ROWS_PER_CALL = 1024;

    /** Of a batch with more rows than one call takes, one in this many is counted. */
    private static final int STRIDE = 8;

    private static final int HEADER_BYTES = 16;
    private static final int ENTRY_BYTES = 28;
    private static final int MAX_VALUE_CHARS = 100;

    private static final class Frequency {
        final long hash;
        double weight;
        long hits;
        String value = "";

        Frequency(long hash) {
            this.hash = hash;
        }
    }

    private final int columns;
    private final int partitions;
    private final int capacity;
    private final Map<Long, Frequency> byHash = new HashMap<>();

    /** A fixed seed gives the same input the same keys. */
    private final SplittableRandom random = new SplittableRandom(1);

    private double total;

    public KeyFrequencies(int columns, int partitions) {
        this.columns = columns;
        this.partitions = partitions;
        capacity = (int) Math.min(MAX_CAPACITY, (long) partitions * KEYS_PER_PARTITION);
    }

    /**
     * Counts a random sample of a batch, each of whose rows stands for {@code weight} rows.
     *
     * @param values gives a row's key as text, if values are wanted
     */
    public void add(BatchView table, List<String> keys, double weight, @Nullable IntFunction<String> values) {
        int count = Math.min(table.rows, Math.max(ROWS_PER_CALL, table.rows / STRIDE));
        int[] rows = new int[count];
        for (int i = 0; i < count; i++) {
            rows[i] = random.nextInt((int) ((long) i * table.rows / count), (int) ((i + 1L) * table.rows / count));
        }
        long[] hashes = new long[count];
        new ValueHasher(table.layout)
                .hash(keys.stream().map(table::column).toArray(ColumnView[]::new), rows, 0, count, hashes);
        for (int i = 0; i < count; i++) {
            Frequency key = count(hashes[i], weight * table.rows / count, 1);
            if (values != null && key.value.isEmpty()) {
                String text = values.apply(rows[i]);
                key.value = text.length() > MAX_VALUE_CHARS ? text.substring(0, MAX_VALUE_CHARS) + "..." : text;
            }
        }
        total += weight * table.rows;
    }

    private Frequency count(long hash, double weight, long hits) {
        if (byHash.size() >= 2 * capacity) {
            double median = heaviestFirst().get(capacity).weight;
            byHash.values().forEach(key -> key.weight -= median);
            byHash.values().removeIf(key -> key.weight <= 0);
        }
        Frequency key = byHash.computeIfAbsent(hash, Frequency::new);
        key.weight += weight;
        key.hits += hits;
        return key;
    }

    private List<Frequency> heaviestFirst() {
        return byHash.values().stream()
                .sorted(Comparator.<Frequency>comparingDouble(key -> -key.weight)
                        .thenComparingLong(key -> key.hash))
                .toList();
    }

    /** The heaviest keys, for {@link #merge}, in at most so many bytes. */
    public byte[] summary(int maxBytes) {
        long most = HEADER_BYTES
                + byHash.values().stream()
                        .mapToLong(key -> ENTRY_BYTES + 3L * key.value.length())
                        .sum();
        ByteBuffer out = ByteBuffer.allocate((int) Math.min(most, Math.max(maxBytes, HEADER_BYTES)));
        out.putInt(columns).putInt(partitions).putDouble(total);
        for (Frequency key : heaviestFirst()) {
            byte[] value = key.value.getBytes(UTF_8);
            if (out.remaining() < ENTRY_BYTES + value.length) {
                break;
            }
            out.putLong(key.hash)
                    .putDouble(key.weight)
                    .putLong(key.hits)
                    .putInt(value.length)
                    .put(value);
        }
        return Arrays.copyOf(out.array(), out.position());
    }

    /** Adds a {@link #summary}. Returns false for anything else, or for one with other settings. */
    public boolean merge(byte[] summary) {
        ByteBuffer in = ByteBuffer.wrap(summary);
        if (in.remaining() < HEADER_BYTES || in.getInt() != columns || in.getInt() != partitions) {
            return false;
        }
        total += in.getDouble();
        while (in.remaining() >= ENTRY_BYTES) {
            Frequency key = count(in.getLong(), in.getDouble(), in.getLong());
            int length = in.getInt();
            if (length < 0 || length > in.remaining()) {
                return false;
            }
            key.value = key.value.isEmpty() ? new String(summary, in.position(), length, UTF_8) : key.value;
            in.position(in.position() + length);
        }
        return !in.hasRemaining();
    }

    /** One partition has no hot keys, since there is nowhere else for their rows to go. */
    public HotKeys hotKeys() {
        return new HotKeys(heaviestFirst().stream()
                .filter(key -> partitions > 1 && key.hits >= MIN_HITS && key.weight >= HOT * total / partitions)
                .limit(HotKeys.MAX_KEYS)
                .map(key -> new HotKeys.HotKey(key.hash, Math.min(1, key.weight / total), key.value))
                .toList());
    }
}
