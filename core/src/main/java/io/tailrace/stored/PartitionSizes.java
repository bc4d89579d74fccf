package io.tailrace.stored;

import io.tailrace.internal.stored.IndexEntry;

/**
 * What a reader would get from any range of the partitions that were measured. A range is from {@code from} to {@code
 * to - 1}, and counts the rows that go to every partition once. Immutable.
 */
public final class PartitionSizes {
    private final int first;
    private final IndexEntry replicated;
    private final IndexEntry[] starts;

    PartitionSizes(int first, IndexEntry replicated, IndexEntry[] starts) {
        this.first = first;
        this.replicated = replicated;
        this.starts = starts;
    }

    public long rows(int from, int to) {
        return size(from, to).rows();
    }

    /** The size in memory. */
    public long bytes(int from, int to) {
        return size(from, to).rawBytes();
    }

    /** The size in the store. */
    public long storedBytes(int from, int to) {
        return size(from, to).offset();
    }

    private IndexEntry size(int from, int to) {
        int end = first + starts.length - 1;
        if (from < first || from >= to || to > end) {
            throw new IllegalArgumentException("[" + from + ", " + to + ") is not a range of one or more of the"
                    + " partitions that were measured, [" + first + ", " + end + ").");
        }
        return starts[to - first].minus(starts[from - first]).plus(replicated);
    }
}
