package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.sql.plan.TemporalTypes;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.BufferLayout;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.TypeLayout;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Streams a query's result without losing the message of an early error.
 *
 * <p>DuckDB's driver fetches the first rows as it starts a query, and drops that fetch's error. A query over streams
 * cannot be run again to get it back. So a sentinel row, which needs no input, precedes the query's rows and is
 * removed here. Only an error that overtakes the sentinel is still lost; {@link ReplayBuffer} recovers that one.
 */
final class StreamingResultReader extends ForwardingReader {
    private static final int BATCH_BYTES = 1 << 20;
    private static final int VARIABLE_BATCH_ROWS = 1 << 12;
    private static final int MIN_BATCH_ROWS = 1 << 8;
    private static final int MAX_BATCH_ROWS = 1 << 15;

    private final ArrowReader withSentinel;
    private final VectorSchemaRoot root;
    private final Deque<ArrowRecordBatch> ready = new ArrayDeque<>();
    private boolean sentinelSeen;

    private StreamingResultReader(ArrowReader withSentinel, RowSchema rowSchema, BufferAllocator allocator)
            throws IOException {
        super(withSentinel, allocator);
        this.withSentinel = withSentinel;
        List<String> names = rowSchema.names();
        List<Field> fields = new ArrayList<>();
        for (Field field :
                withSentinel.getVectorSchemaRoot().getSchema().getFields().subList(0, names.size())) {
            Field labelled =
                    TemporalTypes.relabel(field, rowSchema.schema().getFields().get(fields.size()));
            fields.add(new Field(names.get(fields.size()), labelled.getFieldType(), labelled.getChildren()));
        }
        root = VectorSchemaRoot.create(new Schema(fields), allocator);
    }

    /**
     * Starts a query whose columns are to have the schema's names, durations and zones. The caller closes the reader.
     *
     * @param maxBatchRows the limit for rows whose size the schema does not fix
     */
    static ArrowReader open(
            DuckDbSession session, String select, RowSchema rowSchema, int maxBatchRows, BufferAllocator allocator) {
        List<String> names = rowSchema.names();
        // The driver's first fetch goes on until this buffer is full.
        session.execute("SET SESSION max_streaming_buffer_size = '1B'");
        ArrowReader withSentinel = session.query(
                "SELECT " + "NULL, ".repeat(names.size()) + "true UNION ALL SELECT *, false FROM (" + select + "\n)",
                batchRows(rowSchema.schema(), maxBatchRows));
        try {
            return new StreamingResultReader(withSentinel, rowSchema, allocator);
        } catch (IOException e) {
            throw JobException.failed("DuckDB's result cannot be read (" + e.getMessage() + ").", e);
        }
    }

    /** A batch costs about the same to hand over whatever its length, so rows that are sure to be small come in long ones. */
    private static int batchRows(Schema schema, int maxVariableRows) {
        long rowBits = 0;
        for (Field field : schema.getFields()) {
            List<BufferLayout> buffers =
                    TypeLayout.getTypeLayout(field.getType()).getBufferLayouts();
            if (!field.getChildren().isEmpty() || buffers.size() > 2) {
                return Math.min(VARIABLE_BATCH_ROWS, maxVariableRows);
            }
            rowBits += buffers.stream().mapToInt(BufferLayout::getTypeBitWidth).sum();
        }
        long rows = Long.highestOneBit(BATCH_BYTES * 8L / Math.max(1, rowBits));
        return (int) Math.max(MIN_BATCH_ROWS, Math.min(MAX_BATCH_ROWS, rows));
    }

    @Override
    public boolean loadNextBatch() throws IOException {
        while (ready.isEmpty()) {
            if (!withSentinel.loadNextBatch()) {
                return false;
            }
            split(withSentinel.getVectorSchemaRoot());
        }
        try (ArrowRecordBatch batch = ready.remove()) {
            new VectorLoader(root).load(batch);
        }
        return true;
    }

    /** Another thread's rows may come before the sentinel. */
    private void split(VectorSchemaRoot batch) {
        List<FieldVector> vectors = batch.getFieldVectors();
        int rows = batch.getRowCount();
        VectorSchemaRoot own = new VectorSchemaRoot(root.getSchema(), vectors.subList(0, vectors.size() - 1), rows);
        for (int row = 0; !sentinelSeen && row < rows; row++) {
            if (((BitVector) vectors.get(vectors.size() - 1)).get(row) == 1) {
                sentinelSeen = true;
                keep(own, 0, row);
                keep(own, row + 1, rows);
                return;
            }
        }
        ready.add(new VectorUnloader(own).getRecordBatch());
    }

    private void keep(VectorSchemaRoot batch, int from, int to) {
        if (from < to) {
            try (VectorSchemaRoot slice = batch.slice(from, to - from)) {
                ready.add(new VectorUnloader(slice).getRecordBatch());
            }
        }
    }

    @Override
    public VectorSchemaRoot getVectorSchemaRoot() {
        return root;
    }

    @Override
    protected void release() {
        ready.forEach(ArrowRecordBatch::close);
        root.close();
    }
}
