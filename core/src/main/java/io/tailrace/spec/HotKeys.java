package io.tailrace.spec;

import java.util.Comparator;
import java.util.List;

/**
 * The keys of a join that have too many rows for one partition. Get them from a {@code HotKeySampler}, and give the
 * same ones to {@link Partitioning#spreadHotKeys} and {@link Partitioning#replicateHotKeys}.
 *
 * @param keys up to {@link #MAX_KEYS} distinct keys, which are kept in descending order of their shares
 */
public record HotKeys(List<HotKey> keys) {
    public static final int MAX_KEYS = 4096;
    public static final HotKeys NONE = new HotKeys(List.of());

    public HotKeys {
        if (keys.size() > MAX_KEYS
                || keys.stream().mapToLong(HotKey::hash).distinct().count() < keys.size()) {
            throw new IllegalArgumentException("Hot keys must be distinct, and at most " + MAX_KEYS + ".");
        }
        keys = keys.stream()
                .sorted(Comparator.comparingDouble(HotKey::share).reversed().thenComparingLong(HotKey::hash))
                .toList();
    }

    /** Without the keys, which are the user's data. */
    @Override
    public String toString() {
        return keys.size() + (keys.size() == 1 ? " hot key" : " hot keys");
    }

    /**
     * One key. It is known by its hash, which is equal on both sides of a join whatever their widths and encodings.
     * Another key with the same hash is hot too, on both sides, so no match is lost.
     *
     * @param hash the 64-bit hash of {@link Partitioning#hash}
     * @param share the estimated fraction of the sampled side's rows that have the key, from 0 to 1
     * @param value the key as text for the profile, or empty unless the sampler was asked for values
     */
    public record HotKey(long hash, double share, String value) {
        public HotKey {
            if (!(share >= 0 && share <= 1)) {
                throw new IllegalArgumentException("A hot key's share must be from 0 to 1, not " + share + ".");
            }
        }
    }
}
