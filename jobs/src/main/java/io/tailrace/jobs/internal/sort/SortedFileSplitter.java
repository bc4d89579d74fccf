package io.tailrace.jobs.internal.sort;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.ReaderSlicer;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.util.function.LongSupplier;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/** Splits a sorted stream into consecutive files of equal length. One thread at a time may use it. */
final class SortedFileSplitter {
    private final ReaderSlicer slicer;
    private final WorkerContext context;

    /** Writes one partition, and closes the reader. */
    @FunctionalInterface
    interface PartitionWriter {
        void write(int file, ArrowReader rows) throws IOException;
    }

    /** Borrows the reader. In the schema, a dictionary-encoded field has the type of its values. */
    SortedFileSplitter(ArrowReader sorted, Schema schema, WorkerContext context) {
        this.slicer = new ReaderSlicer(sorted, schema, context.allocator(), SortedFileSplitter::inputChanged);
        this.context = context;
    }

    /** @param count gives the number of rows in the stream, and is called once the first batch has loaded */
    void write(PartitionWriter parts, int firstFile, int files, LongSupplier count) throws IOException {
        // A writer that started sooner would hold one of DuckDB's threads idle for all of the sort.
        var unused = slicer.hasRows();
        context.progress().enter("writing");
        context.duckDb().keepOrder();
        long total = count.getAsLong();
        for (int file = 0; file < files; file++) {
            parts.write(firstFile + file, slicer.next(total / files + (file < total % files ? 1 : 0)));
        }
        if (slicer.hasRows()) {
            throw inputChanged();
        }
    }

    static JobException inputChanged() {
        return JobException.failed(
                "The input does not have the rows that were counted: run the job again when nothing is changing it.");
    }
}
