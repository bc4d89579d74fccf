package io.tailrace.jobs.internal.output;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.worker.Worker;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Takes one task's part of a result as pieces: small files in the result's format, which go into the task's output and
 * from which a {@link PieceAssembler} makes the result's files. Thread-safe.
 */
public final class PieceWriter implements ResultFiles, FileSink {
    /** Under a lower size limit, a piece is a whole file: the overhead of smaller ones would make files too short. */
    static final long MIN_JOINED_FILE_BYTES = 256 << 10;

    private static final int PIECES_PER_FILE = 4;

    private final Worker worker;
    private final boolean foldsCase;
    private final int task;
    private final int tasks;
    private final Bytes out;
    private volatile @Nullable PartFileWriter parts;
    private volatile boolean joined;
    private volatile List<JobResult.Column> columns = List.of();

    @GuardedBy("this")
    private final Map<String, Integer> numbers = new LinkedHashMap<>();

    /** Takes the pieces' bytes, those of different ones in any order. */
    public interface Bytes {
        Bytes DISCARDED = new Bytes() {
            @Override
            public void append(int piece, ByteBuffer bytes) {}

            @Override
            public void end(int piece) {}
        };

        /** Takes all that remain, which may be none. */
        void append(int piece, ByteBuffer bytes) throws IOException;

        void end(int piece) throws IOException;
    }

    /**
     * What a task wrote. It is stored as JSON.
     *
     * @param pieces by their numbers, each under the name of a file of its partition and folder
     * @param header what comes before the pieces of each file, in Base64
     */
    public record Manifest(List<WrittenFile> pieces, String header, List<JobResult.Column> columns) {}

    public PieceWriter(Worker worker, boolean foldsCase, int task, int tasks, Bytes out) {
        this.worker = worker;
        this.foldsCase = foldsCase;
        this.task = task;
        this.tasks = tasks;
        this.out = out;
    }

    /** Like {@link #begin(OutputFolder, RowSchema, int)}, where a column's typed values may be in a hidden field. */
    public PartFileWriter begin(OutputFolder destination, RowSchema rowSchema, IntUnaryOperator valueField, int files)
            throws IOException {
        describe(rowSchema);
        joined = destination.maxFileBytes() >= MIN_JOINED_FILE_BYTES;
        Output output = destination.output();
        Output inPieces = joined && output.maxFileBytes().isPresent()
                ? output.withMaxFileBytes(destination.maxFileBytes() / PIECES_PER_FILE)
                : output;
        PartFileWriter writer = new PartFileWriter(
                worker,
                new OutputFolder(inPieces, destination.path(), destination.format(), destination.codec()),
                this,
                rowSchema,
                valueField,
                files,
                false);
        parts = writer;
        return writer;
    }

    @Override
    public PartFileWriter begin(OutputFolder destination, RowSchema rowSchema, int files) throws IOException {
        return begin(destination, rowSchema, column -> column, files);
    }

    @Override
    public PartFileWriter beginShares(OutputFolder destination, RowSchema rowSchema) throws IOException {
        return begin(destination, rowSchema, tasks);
    }

    @Override
    public void beginWithoutRows(OutputFolder destination, int files) {}

    @Override
    public int ownFile() {
        return task;
    }

    @Override
    public void describe(RowSchema rowSchema) {
        columns = OutputCommitter.columnsOf(rowSchema);
    }

    @Override
    public boolean foldsCase() {
        return foldsCase;
    }

    @Override
    public boolean takesPieces() {
        return joined;
    }

    @Override
    public synchronized WritableByteChannel create(String name) {
        int piece = numbers.size();
        if (numbers.put(name, piece) != null) {
            throw new IllegalStateException(name + " was written twice.");
        }
        return new WritableByteChannel() {
            @Override
            public int write(ByteBuffer bytes) throws IOException {
                int count = bytes.remaining();
                synchronized (PieceWriter.this) {
                    out.append(piece, bytes);
                }
                return count;
            }

            @Override
            public boolean isOpen() {
                return true;
            }

            @Override
            public void close() {}
        };
    }

    @Override
    public synchronized void finish(String name) throws IOException {
        out.end(requireNonNull(numbers.get(name)));
    }

    /** Call it once every piece is finished. */
    public synchronized Manifest manifest() throws IOException {
        PartFileWriter writer = parts;
        if (writer == null) {
            return new Manifest(List.of(), "", columns);
        }
        Map<String, WrittenFile> written =
                writer.written().stream().collect(Collectors.toMap(WrittenFile::name, file -> file));
        return new Manifest(
                numbers.keySet().stream()
                        .map(name -> requireNonNull(written.get(name)))
                        .toList(),
                Base64.getEncoder().encodeToString(writer.header()),
                columns);
    }
}
