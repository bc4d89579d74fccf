package io.tailrace.internal.sort;

import java.util.Arrays;

/** Sorts distinct longs that are not negative. Its loops have no branch on the values, which would mispredict. */
final class LongSorter {
    private static final int DIGIT_BITS = 11;
    private static final int FEW_VALUES = 256;
    /** Merging wins where the sorted runs are this long on average. */
    private static final int LONG_RUN = 16;

    private final int[] counts = new int[1 << DIGIT_BITS];
    private int[] runEnds = new int[0];

    /**
     * Sorts the first {@code count} values, and returns whichever of the two arrays then holds them.
     *
     * @param runs from {@link #findRuns}, on these values or on others in the same order
     * @param lowBits the values already ascend in so many of their lowest bits
     * @param bits no value has more
     */
    long[] sort(long[] values, long[] spare, int count, int runs, int lowBits, int bits) {
        if (runs > 0) {
            return mergeRuns(values, spare, runs);
        }
        if (count <= FEW_VALUES) {
            Arrays.sort(values, 0, count);
            return values;
        }
        long[] source = values;
        long[] target = spare;
        for (int shift = lowBits; shift < bits; shift += DIGIT_BITS) {
            distribute(source, target, count, shift);
            long[] sorted = target;
            target = source;
            source = sorted;
        }
        return source;
    }

    /** Only a run's first value can be the least. */
    long least(long[] values, int count, int runs) {
        long least = values[0];
        for (int i = 1; i < (runs > 0 ? runs : count); i++) {
            least = Math.min(least, values[runs > 0 ? runEnds[i - 1] : i]);
        }
        return least;
    }

    long greatest(long[] values, int count, int runs) {
        long greatest = values[0];
        for (int i = 0; i < (runs > 0 ? runs : count); i++) {
            greatest = Math.max(greatest, values[runs > 0 ? runEnds[i] - 1 : i]);
        }
        return greatest;
    }

    /** Notes where the values descend, and returns the number of sorted runs, or zero if there are too many. */
    int findRuns(long[] values, int count) {
        int most = 1 + count / LONG_RUN;
        if (runEnds.length < most) {
            runEnds = new int[most];
        }
        int runs = 0;
        for (int i = 1; i < count; i++) {
            if (values[i] < values[i - 1]) {
                runEnds[runs++] = i;
                if (runs == most) {
                    return 0;
                }
            }
        }
        runEnds[runs] = count;
        return runs + 1;
    }

    private long[] mergeRuns(long[] values, long[] spare, int runs) {
        long[] source = values;
        long[] target = spare;
        for (int left = runs; left > 1; left = (left + 1) / 2) {
            int start = 0;
            for (int run = 0; run < left; run += 2) {
                int end = runEnds[Math.min(run + 1, left - 1)];
                merge(source, start, runEnds[run], end, target);
                runEnds[run / 2] = end;
                start = end;
            }
            long[] merged = target;
            target = source;
            source = merged;
        }
        return source;
    }

    /**
     * Works from both ends at once, because each step waits for the load that the last one chose. Neither end can run
     * out of a side within as many steps as the shorter side has values.
     */
    private static void merge(long[] source, int from, int middle, int to, long[] target) {
        int a = from;
        int b = middle;
        int lastA = middle - 1;
        int lastB = to - 1;
        int front = from;
        int back = to - 1;
        while (a <= lastA && b <= lastB) {
            int steps = Math.min(lastA - a, lastB - b) + 1;
            for (int i = 0; i < steps; i++) {
                long first = source[a];
                long less = source[b] - first;
                int takesB = (int) (less >>> 63);
                target[front + i] = first + (less & (less >> 63));
                a += 1 - takesB;
                b += takesB;

                long last = source[lastB];
                long more = last - source[lastA];
                int takesA = (int) (more >>> 63);
                target[back - i] = last - (more & (more >> 63));
                lastA -= takesA;
                lastB -= 1 - takesA;
            }
            front += steps;
            back -= steps;
        }
        System.arraycopy(source, a <= lastA ? a : b, target, front, back + 1 - front);
    }

    private void distribute(long[] source, long[] target, int count, int shift) {
        int[] positions = counts;
        int mask = positions.length - 1;
        Arrays.fill(positions, 0);
        for (int i = 0; i < count; i++) {
            positions[(int) (source[i] >>> shift) & mask]++;
        }
        int position = 0;
        for (int digit = 0; digit < positions.length; digit++) {
            int size = positions[digit];
            positions[digit] = position;
            position += size;
        }
        for (int i = 0; i < count; i++) {
            target[positions[(int) (source[i] >>> shift) & mask]++] = source[i];
        }
    }
}
