package io.tailrace.jobs.internal.output;

import io.tailrace.internal.storage.ObjectStore;
import io.tailrace.jobs.internal.worker.WorkerContext;

/** Sizes the row groups of the Parquet files that a worker writes, so that they fit its memory. Thread-safe. */
public final class RowGroupSizer {
    private static final long MAX_GROUP_BYTES = 128 << 20;

    /** DuckDB counts a whole vector for each column from the first row on, so a lower limit would end a group at once. */
    private static final long MIN_GROUP_BYTES_PER_COLUMN = 40 << 10;

    private static final long MIN_SEGMENT_BYTES = 1 << 20;

    private final long diskBytes;
    private volatile long groupBytes;
    private volatile int writers = 1;

    /** Until {@link #fit} is called, the writers get half of DuckDB's memory. */
    RowGroupSizer(WorkerContext context) {
        diskBytes = context.resources().stagingBytes() / 4 * 3;
        fit(context.resources().duckDbBytes() / 2 / context.resources().threads(), 0);
    }

    /** Fits a row group to the memory of the one thread that fills it. */
    public void fit(long bytesPerThread, int columns) {
        // A row group is held as rows, as pages and compressed, each in buffers that may be half empty.
        groupBytes = Math.max(columns * MIN_GROUP_BYTES_PER_COLUMN, Math.min(MAX_GROUP_BYTES, bytesPerThread / 6));
    }

    /** Says how many writers may each have a segment and a part of an upload on the disk. */
    public void shareDisk(int writers) {
        this.writers = writers;
    }

    /** The most Arrow data in a segment. As text it may take twice as much. */
    long segmentBytes() {
        return Math.max(MIN_SEGMENT_BYTES, Math.min(groupBytes, (diskBytes / writers - ObjectStore.partBytes(0)) / 2));
    }

    String copyOption() {
        return "ROW_GROUP_SIZE_BYTES " + groupBytes;
    }
}
