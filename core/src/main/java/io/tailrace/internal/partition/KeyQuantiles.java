package io.tailrace.internal.partition;

import io.tailrace.internal.order.EncodedKey;
import io.tailrace.internal.partition.EncodedSplitPoints.Cut;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Keys, each weighted by the rows that it stands for. Members exchange them, and choose split points from them. */
final class KeyQuantiles {
    /** A weight, a sort prefix and a length. */
    private static final int ENTRY_BYTES = 20;

    /** A key with less than this share of a partition is not worth spreading over two. */
    private static final double FREQUENT = 0.1;

    private static final double MAX_WEIGHT = 1e30;

    // A key's bytes are never empty, and start with at most 2.
    private static final Cut FIRST = new Cut(new EncodedKey(Long.MIN_VALUE, new byte[0]), 0);
    private static final Cut LAST = new Cut(new EncodedKey(Long.MAX_VALUE, new byte[] {-1}), 1);

    private final TreeMap<EncodedKey, Double> weights = new TreeMap<>();

    void add(EncodedKey key, double weight) {
        weights.merge(key, weight, Double::sum);
    }

    long bytes() {
        return Integer.BYTES
                + weights.keySet().stream()
                        .mapToLong(key -> ENTRY_BYTES + key.bytes.length)
                        .sum();
    }

    /** {@code terms} is a hash of the settings that writer and reader must agree on. */
    byte[] write(int terms) {
        ByteBuffer out = ByteBuffer.allocate((int) bytes()).putInt(terms);
        weights.forEach((key, weight) -> out.putDouble(weight)
                .putLong(key.prefix)
                .putInt(key.bytes.length)
                .put(key.bytes));
        return out.array();
    }

    /** Adds what {@link #write} wrote. Returns false for anything else, or for other settings. */
    boolean read(byte[] written, int terms) {
        ByteBuffer in = ByteBuffer.wrap(written);
        if (in.remaining() < Integer.BYTES || in.getInt() != terms) {
            return false;
        }
        while (in.remaining() >= ENTRY_BYTES) {
            double weight = in.getDouble();
            long prefix = in.getLong();
            int length = in.getInt();
            if (!(weight > 0 && weight < MAX_WEIGHT) || length < 0 || length > in.remaining()) {
                return false;
            }
            byte[] bytes = new byte[length];
            in.get(bytes);
            add(new EncodedKey(prefix, bytes), weight);
        }
        return !in.hasRemaining();
    }

    /** Each point aims at its share of the remaining rows, so a key that overfills a partition empties no other. */
    List<Cut> cuts(int[] shares, boolean spread) {
        int partitions = shares.length;
        long sharesLeft = Arrays.stream(shares).asLongStream().sum();
        double total = 0;
        for (double weight : weights.values()) {
            total += weight;
        }
        List<Cut> cuts = new ArrayList<>();
        double placed = 0;
        double before = 0;
        for (Map.Entry<EncodedKey, Double> entry : weights.entrySet()) {
            double weight = entry.getValue();
            boolean spans = spread
                    && weight > FREQUENT * total / partitions
                    && entry.getKey().bytes.length < KeySampler.MAX_KEY_BYTES;
            while (cuts.size() < partitions - 1) {
                int next = shares[cuts.size()];
                double share = next == sharesLeft
                        ? 1
                        : (placed + (total - placed) * next / (double) sharesLeft - before) / weight;
                if (share >= 1) {
                    break;
                }
                if (next == 0) {
                    cuts.add(cuts.isEmpty() ? FIRST : cuts.get(cuts.size() - 1));
                    continue;
                }
                if (!spans) {
                    share = share < 0.5 && placed < before ? 0 : 1;
                }
                sharesLeft -= next;
                cuts.add(new Cut(entry.getKey(), share));
                placed = before + share * weight;
            }
            before += weight;
        }
        // The next partition that has a share takes all the rest.
        while (cuts.size() < partitions - 1 && shares[cuts.size()] == 0) {
            cuts.add(cuts.isEmpty() ? FIRST : cuts.get(cuts.size() - 1));
        }
        while (cuts.size() < partitions - 1) {
            cuts.add(LAST);
        }
        return cuts;
    }
}
