package io.tailrace.jobs.internal.checkpoint;

import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.output.OutputFolder;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.output.PieceWriter;
import io.tailrace.jobs.internal.spill.ExternalSorter;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;

/** The result of a job on one table, of which each task of its last stage writes some pieces. */
public final class ResultPieces {
    private final WorkerContext context;
    private final OutputFolder destination;
    private final RowSchema written;
    private final TableScan scan;
    private final int files;

    /** Refuses a column that the output cannot take, before any task has run. */
    public ResultPieces(Worker worker, OutputFolder destination, RowSchema written, TableScan scan, int files)
            throws Exception {
        this.context = worker.context();
        this.destination = destination;
        this.written = written;
        this.scan = scan;
        this.files = files;
        worker.collectives().runOnAll("output columns", () -> {
            var unused = new PieceWriter(worker, false, 0, 1, PieceWriter.Bytes.DISCARDED)
                    .begin(destination, written, scan::keyField, files);
        });
    }

    /** How many partitions the result has. */
    public int files() {
        return files;
    }

    /** A writer for one of so many tasks that run at once. Together their row groups get half of DuckDB's memory. */
    public PartFileWriter open(TaskAttempt attempt, int slots) throws IOException {
        PartFileWriter parts = attempt.pieces().begin(destination, written, scan::keyField, files);
        long bytes = context.resources().duckDbBytes() / slots;
        parts.rowGroups().fit(bytes / 2, scan.footprint().columns());
        parts.rowGroups().shareDisk(slots);
        parts.groupWithin(new ExternalSorter.Budget(bytes / 4, scan.footprint(), 2 * slots));
        return parts;
    }
}
