package io.tailrace.jobs.internal.checkpoint;

import io.tailrace.jobs.internal.output.PieceWriter;
import io.tailrace.spec.Partitioning;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VarBinaryVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Pieces of files as rows of a stored exchange: a piece's number and some of its bytes, or none at its end. */
final class PieceRows implements PieceWriter.Bytes, AutoCloseable {
    static final TaskStage.Rows ROWS = new TaskStage.Rows(
            new Schema(List.of(
                    Field.notNullable("piece", new ArrowType.Int(Integer.SIZE, true)),
                    Field.notNullable("bytes", ArrowType.Binary.INSTANCE))),
            Partitioning.gather(),
            1,
            List.of());

    private static final int ROW_BYTES = 32 << 10;
    private static final int BATCH_ROWS = 64;

    private final TaskAttempt attempt;
    private final VectorSchemaRoot batch;
    private int rows;

    PieceRows(TaskAttempt attempt, BufferAllocator allocator) {
        this.attempt = attempt;
        batch = VectorSchemaRoot.create(ROWS.schema(), allocator);
    }

    @Override
    public void append(int piece, ByteBuffer bytes) {
        while (bytes.hasRemaining()) {
            add(piece, bytes, Math.min(ROW_BYTES, bytes.remaining()));
        }
    }

    @Override
    public void end(int piece) {
        add(piece, ByteBuffer.allocate(0), 0);
    }

    private void add(int piece, ByteBuffer bytes, int count) {
        int start = bytes.position();
        ((IntVector) batch.getVector(0)).setSafe(rows, piece);
        ((VarBinaryVector) batch.getVector(1)).setSafe(rows, bytes.slice(start, count), 0, count);
        bytes.position(start + count);
        if (++rows == BATCH_ROWS) {
            flush();
        }
    }

    void flush() {
        batch.setRowCount(rows);
        attempt.write(batch, new DictionaryProvider.MapDictionaryProvider());
        batch.getFieldVectors().forEach(FieldVector::reset);
        rows = 0;
    }

    @Override
    public void close() {
        batch.close();
    }

    /** Passes on the pieces of one task, and closes the reader. */
    static void copy(ArrowReader rows, PieceWriter.Bytes out, Runnable keepAlive) throws IOException {
        try (rows) {
            while (rows.loadNextBatch()) {
                keepAlive.run();
                IntVector pieces = (IntVector) rows.getVectorSchemaRoot().getVector(0);
                VarBinaryVector bytes =
                        (VarBinaryVector) rows.getVectorSchemaRoot().getVector(1);
                for (int row = 0; row < pieces.getValueCount(); row++) {
                    int count = bytes.getValueLength(row);
                    if (count == 0) {
                        out.end(pieces.get(row));
                    } else {
                        out.append(pieces.get(row), bytes.getDataBuffer().nioBuffer(bytes.getStartOffset(row), count));
                    }
                }
            }
        }
    }
}
