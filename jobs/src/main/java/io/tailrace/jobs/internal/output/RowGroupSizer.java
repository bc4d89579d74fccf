package io.tailrace.jobs.internal.output;

import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.jobs.internal.worker.WorkerResources;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Sizes the row groups of the Parquet files that a worker writes, so that they fit its memory. Thread-safe. */
public final class RowGroupSizer {
    private static final int MIN_GROUP_ROWS = 2048;
    private static final int MAX_GROUP_ROWS = 122_880;
    private static final long MAX_GROUP_BYTES = 128 << 20;

    private final WorkerContext context;
    private volatile int atOnce = 1;
    private volatile long rowBytes = 1;

    RowGroupSizer(WorkerContext context) {
        this.context = context;
    }

    /** Says how many files this worker will have open at a time, so that their row groups fit its memory together. */
    public void expectAtOnce(int files) {
        atOnce = Math.max(1, files);
    }

    /** Shows how much memory a row takes, so that row groups written in order fit this worker's. */
    public void expectRowsLike(VectorSchemaRoot sample) {
        long bytes = sample.getFieldVectors().stream()
                .mapToLong(FieldVector::getBufferSize)
                .sum();
        rowBytes = Math.max(1, bytes / Math.max(1, sample.getRowCount()));
    }

    /** DuckDB cuts row groups by bytes only where it need not keep the order, and where it must, it holds several. */
    String copyOption() {
        WorkerResources resources = context.resources();
        if (context.duckDb().keepsOrder()) {
            long rows = resources.duckDbBytes() / resources.threads() / 12 / rowBytes;
            return "ROW_GROUP_SIZE " + Math.max(MIN_GROUP_ROWS, Math.min(MAX_GROUP_ROWS, rows));
        }
        return "ROW_GROUP_SIZE_BYTES " + Math.min(MAX_GROUP_BYTES, resources.duckDbBytes() / atOnce / 3);
    }
}
