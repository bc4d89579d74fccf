package io.tailrace.jobs.internal.arrow;

import io.tailrace.data.Batch;
import io.tailrace.internal.gather.RowCopier;
import java.io.IOException;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Cuts a stream into consecutive runs of rows. Only the batches that cross a cut are copied. One thread at a time may use it. */
public final class ReaderSlicer {
    private final ArrowReader source;
    private final RowCopier copier;
    private final BufferAllocator allocator;
    private final Supplier<RuntimeException> tooShort;
    private int position;
    private int batchRows;

    /**
     * Borrows the reader.
     *
     * @param schema in which a dictionary-encoded field has the type of its values
     * @param tooShort what to throw if the stream ends within a run
     */
    public ReaderSlicer(
            ArrowReader source, Schema schema, BufferAllocator allocator, Supplier<RuntimeException> tooShort) {
        this.source = source;
        this.copier = new RowCopier(schema, null);
        this.allocator = allocator;
        this.tooShort = tooShort;
    }

    /** The next rows. The caller reads them all, and closes the reader, before it asks for more. */
    public ArrowReader next(long rows) {
        return new Slice(rows);
    }

    public void skip(long rows) throws IOException {
        for (long left = rows; left > 0; ) {
            if (!hasRows()) {
                throw tooShort.get();
            }
            int count = (int) Math.min(left, batchRows - position);
            position += count;
            left -= count;
        }
    }

    public boolean hasRows() throws IOException {
        while (position == batchRows && batchRows >= 0) {
            position = 0;
            batchRows = source.loadNextBatch() ? source.getVectorSchemaRoot().getRowCount() : -1;
        }
        return batchRows >= 0;
    }

    private final class Slice extends ArrowReader {
        private long remaining;
        private @Nullable Batch copy;

        Slice(long rows) {
            super(ReaderSlicer.this.allocator);
            remaining = rows;
        }

        @Override
        public boolean loadNextBatch() throws IOException {
            closeReadSource();
            if (remaining == 0) {
                return false;
            }
            if (!hasRows()) {
                throw tooShort.get();
            }
            int rows = (int) Math.min(remaining, batchRows - position);
            if (rows < batchRows) {
                copy = copier.copy(source.getVectorSchemaRoot(), source, null, position, rows, allocator);
            }
            position += rows;
            remaining -= rows;
            return true;
        }

        @Override
        public VectorSchemaRoot getVectorSchemaRoot() throws IOException {
            return copy == null ? source.getVectorSchemaRoot() : copy.root();
        }

        @Override
        public Dictionary lookup(long id) {
            return (copy == null ? source : copy.dictionaries()).lookup(id);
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
