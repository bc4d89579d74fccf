package io.tailrace.jobs.internal.output.partition;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.Partitioner;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Counts the rows of each partition value, by its hash, in fixed memory. Values that share a slot cancel each other out,
 * so a count may be too low but is not too high, and a frequent value keeps its slot. Not thread-safe.
 */
final class ValueCounter {
    /** A value with fewer rows is never worth a second file. */
    static final long MIN_HOT_ROWS = 1 << 16;

    private static final int SLOTS = 1 << 16;

    private final int[] hashes = new int[SLOTS];
    private final long[] counts = new long[SLOTS];

    /** Gives a hash of 31 bits for each row's values in these fields. */
    static Partitioner hasher(List<String> fields) {
        return Partitioner.hash(fields, Integer.MAX_VALUE);
    }

    /** Counts a row, and returns how many of its value came before it. */
    @CanIgnoreReturnValue
    long add(int hash) {
        int slot = hash % SLOTS;
        if (counts[slot] == 0) {
            hashes[slot] = hash;
        }
        if (hashes[slot] == hash) {
            return counts[slot]++;
        }
        counts[slot]--;
        return 0;
    }

    /** The hashes of the values with more than this many rows. */
    int[] moreFrequentThan(long rows) {
        return IntStream.range(0, SLOTS)
                .filter(slot -> counts[slot] > rows)
                .map(slot -> hashes[slot])
                .toArray();
    }
}
