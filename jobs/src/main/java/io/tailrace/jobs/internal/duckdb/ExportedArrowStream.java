package io.tailrace.jobs.internal.duckdb;

import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.IOException;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.DurationVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * A reader's first columns as a C stream for DuckDB, under positional names. It keeps a failure of the reader, which
 * would otherwise come back from DuckDB as text. DuckDB reads it from any of its threads, one at a time.
 */
final class ExportedArrowStream implements AutoCloseable {
    private final BufferAllocator allocator;
    private final ArrowArrayStream stream;
    private final ArrowReader reader;
    private volatile boolean waiting;
    private volatile @Nullable Throwable failure;

    ExportedArrowStream(ArrowReader rows, int columns, BufferAllocator allocator) {
        this.allocator = allocator;
        this.stream = ArrowArrayStream.allocateNew(allocator);
        this.reader = new ForwardingReader(rows, allocator) {
            private @Nullable Schema schema;

            @Override
            public boolean loadNextBatch() throws IOException {
                waiting = true;
                try {
                    boolean loaded = super.loadNextBatch();
                    if (loaded) {
                        super.getVectorSchemaRoot().getFieldVectors().forEach(ExportedArrowStream::zeroNullTimes);
                    }
                    return loaded;
                } catch (IOException | RuntimeException | Error e) {
                    failure = e;
                    throw e;
                } finally {
                    waiting = false;
                }
            }

            @Override
            public VectorSchemaRoot getVectorSchemaRoot() throws IOException {
                VectorSchemaRoot root = super.getVectorSchemaRoot();
                if (schema == null) {
                    schema = new Schema(RowSchema.rename(root.getSchema().getFields(), columns, SqlText::positional));
                }
                return new VectorSchemaRoot(schema, root.getFieldVectors().subList(0, columns), root.getRowCount());
            }
        };
    }

    /** DuckDB scales times to microseconds even under a null, where pandas leaves a value that overflows. */
    private static void zeroNullTimes(FieldVector vector) {
        vector.getChildrenFromFields().forEach(ExportedArrowStream::zeroNullTimes);
        if ((vector instanceof DurationVector || vector instanceof TimeStampVector) && vector.getNullCount() > 0) {
            for (int row = 0; row < vector.getValueCount(); row++) {
                long offset = (long) row * Long.BYTES;
                if (vector.isNull(row) && vector.getDataBuffer().getLong(offset) != 0) {
                    vector.getDataBuffer().setLong(offset, 0);
                }
            }
        }
    }

    ArrowArrayStream export() {
        Data.exportArrayStream(allocator, reader, stream);
        return stream;
    }

    boolean isWaiting() {
        return waiting;
    }

    void rethrow() {
        Throwable cause = failure;
        if (cause != null) {
            throw JobErrors.explain(cause);
        }
    }

    @Override
    public void close() {
        try (stream) {
            // DuckDB takes the stream over only if it comes to scan it.
            if (stream.snapshot().release != 0) {
                stream.release();
            }
        }
    }
}
