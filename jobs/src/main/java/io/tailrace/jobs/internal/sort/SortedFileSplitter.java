package io.tailrace.jobs.internal.sort;

import io.tailrace.data.Batch;
import io.tailrace.internal.gather.RowCopier;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.util.function.LongSupplier;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Splits a sorted stream into consecutive files of equal length. One thread at a time may use it. */
final class SortedFileSplitter {
    private final ArrowReader sorted;
    private final RowCopier copier;
    private final WorkerContext context;
    private int position;
    private int batchRows;

    /** Writes one partition, and closes the reader. */
    @FunctionalInterface
    interface PartitionWriter {
        void write(int file, ArrowReader rows) throws IOException;
    }

    /** Borrows the reader. In the schema, a dictionary-encoded field has the type of its values. */
    SortedFileSplitter(ArrowReader sorted, Schema schema, WorkerContext context) {
        this.sorted = sorted;
        this.copier = new RowCopier(schema, null);
        this.context = context;
    }

    /** @param count gives the number of rows in the stream, and is called once the first batch has loaded */
    void write(PartitionWriter parts, int firstFile, int files, LongSupplier count) throws IOException {
        // A writer that started sooner would hold one of DuckDB's threads idle for all of the sort.
        var unused = hasRows();
        context.progress().enter("writing");
        context.duckDb().keepOrder();
        long total = count.getAsLong();
        for (int file = 0; file < files; file++) {
            parts.write(firstFile + file, new FileRows(total / files + (file < total % files ? 1 : 0)));
        }
        if (hasRows()) {
            throw inputChanged();
        }
    }

    private boolean hasRows() throws IOException {
        while (position == batchRows && batchRows >= 0) {
            position = 0;
            batchRows = sorted.loadNextBatch() ? sorted.getVectorSchemaRoot().getRowCount() : -1;
        }
        return batchRows >= 0;
    }

    static JobException inputChanged() {
        return JobException.failed(
                "The input does not have the rows that were counted: run the job again when nothing is changing it.");
    }

    /** One file's rows. Only the batches that cross a file boundary are copied. */
    private final class FileRows extends ArrowReader {
        private long remaining;
        private @Nullable Batch copy;

        FileRows(long rows) {
            super(context.allocator());
            remaining = rows;
        }

        @Override
        public boolean loadNextBatch() throws IOException {
            closeReadSource();
            if (remaining == 0) {
                return false;
            }
            if (!hasRows()) {
                throw inputChanged();
            }
            int rows = (int) Math.min(remaining, batchRows - position);
            if (rows < batchRows) {
                copy = copier.copy(sorted.getVectorSchemaRoot(), sorted, null, position, rows, allocator);
            }
            position += rows;
            remaining -= rows;
            return true;
        }

        @Override
        public VectorSchemaRoot getVectorSchemaRoot() throws IOException {
            return copy == null ? sorted.getVectorSchemaRoot() : copy.root();
        }

        @Override
        public Dictionary lookup(long id) {
            return (copy == null ? sorted : copy.dictionaries()).lookup(id);
        }

        @Override
        public long bytesRead() {
            return 0;
        }

        @Override
        protected Schema readSchema() throws IOException {
            return getVectorSchemaRoot().getSchema();
        }

        @Override
        protected void closeReadSource() {
            if (copy != null) {
                copy.close();
                copy = null;
            }
        }
    }
}
