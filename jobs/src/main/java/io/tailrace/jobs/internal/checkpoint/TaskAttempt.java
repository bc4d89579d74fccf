package io.tailrace.jobs.internal.checkpoint;

import static java.util.Objects.requireNonNull;

import io.tailrace.error.TaskOutputException;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.output.PieceWriter;
import io.tailrace.jobs.internal.output.WrittenFile;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.Partitioning;
import io.tailrace.stored.PartitionReader;
import io.tailrace.stored.TaskOutput;
import io.tailrace.stored.TaskWriter;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/** One run of one task: what it reads, and where it writes. Nothing that it writes is seen unless it commits. */
public final class TaskAttempt implements AutoCloseable {
    private final TaskExecutor executor;
    private final WorkerContext context;
    private final StageOrder order;
    private final int task;
    private final List<StoredStage> inputs;
    private final AtomicReference<@Nullable TaskOutputException> lostInput = new AtomicReference<>();
    private TaskStage.Rows rows;
    private @Nullable TaskWriter writer;
    private @Nullable PieceRows pieceRows;
    private @Nullable PieceWriter pieces;
    private PieceWriter.Manifest manifest = new PieceWriter.Manifest(List.of(), "", List.of());
    private List<WrittenFile> files = List.of();
    private long rowsRead;

    TaskAttempt(TaskExecutor executor, StageOrder order, int task, List<StoredStage> inputs) {
        this.executor = executor;
        this.context = executor.context();
        this.order = order;
        this.task = task;
        this.inputs = inputs;
        rows = executor.stages().get(order.number()).rows();
    }

    public int task() {
        return task;
    }

    /** How many tasks the stage has. */
    public int tasks() {
        return order.tasks().size();
    }

    public TaskStage.Range range() {
        return order.tasks().get(task);
    }

    /** In the order of {@link TaskStage#inputs}. */
    public List<StoredStage> inputs() {
        return inputs;
    }

    OutputCommitter.Staging staging() {
        return requireNonNull(order.staging());
    }

    /** Some partitions of some of an input's outputs. The caller closes the reader. */
    public ArrowReader read(StoredStage input, List<TaskOutput> outputs, int from, int to) throws IOException {
        return watched(input.store().openReader(input.exchange(), outputs, from, to, context.allocator()));
    }

    /** Like {@link #read}, and gives all the rows of one partition before those of the next. */
    public ArrowReader readByPartition(StoredStage input, List<TaskOutput> outputs, int from, int to)
            throws IOException {
        return watched(input.store().openReaderByPartition(input.exchange(), outputs, from, to, context.allocator()));
    }

    private ArrowReader watched(PartitionReader stored) {
        return new ForwardingReader(stored.asReader(), context.allocator()) {
            @Override
            public boolean loadNextBatch() throws IOException {
                context.keepAlive();
                try {
                    return super.loadNextBatch();
                } catch (IOException | RuntimeException e) {
                    // DuckDB may give its own error in the place of this one.
                    TaskOutputException.find(e).ifPresent(lostInput::set);
                    throw e;
                }
            }
        };
    }

    /** Before the first row: replaces the stage's partitioning by an equal one that has this task's own state. */
    public void partitionBy(Partitioning partitioning) {
        rows = new TaskStage.Rows(rows.schema(), partitioning, rows.partitions(), rows.order());
    }

    /** The caller keeps the vectors. */
    public void write(VectorSchemaRoot batch, DictionaryProvider dictionaries) {
        context.keepAlive();
        try {
            writer().write(batch, dictionaries);
        } catch (IOException e) {
            throw executor.cannotStore(e);
        }
    }

    /** Writes all the reader's rows, and leaves it open. */
    public void writeAll(ArrowReader source) throws IOException {
        while (source.loadNextBatch()) {
            write(source.getVectorSchemaRoot(), source);
        }
    }

    private TaskWriter writer() {
        if (writer == null) {
            writer = executor.store()
                    .openWriter(executor.describe(order.number(), order.exchange(), rows), task, context.allocator());
        }
        return writer;
    }

    /** Takes the task's part of the result's files. */
    public PieceWriter pieces() {
        if (pieces == null) {
            pieces = new PieceWriter(executor.worker(), executor.foldsCase(), task, tasks(), pieceRows());
        }
        return pieces;
    }

    private PieceRows pieceRows() {
        if (pieceRows == null) {
            pieceRows = new PieceRows(this, context.allocator());
        }
        return pieceRows;
    }

    /** Stores a local file as the only piece of a result that is handed to the caller. */
    public void storeForDelivery(Path file, long printedRows) throws IOException {
        byte[] buffer = new byte[1 << 16];
        try (InputStream in = Files.newInputStream(file)) {
            for (int count; (count = in.read(buffer)) >= 0; ) {
                pieceRows().append(0, ByteBuffer.wrap(buffer, 0, count));
            }
        }
        pieceRows().end(0);
        files = List.of(new WrittenFile("-", printedRows, Files.size(file)));
    }

    void assembled(List<WrittenFile> durable) {
        files = durable;
    }

    /** Counts rows of the job's input. */
    public void addRowsRead(long count) {
        rowsRead += count;
    }

    long rowsRead() {
        return rowsRead;
    }

    Optional<TaskOutputException> lostInput() {
        return Optional.ofNullable(lostInput.get());
    }

    /** Another attempt may have won, which is as good. */
    void commit() throws IOException {
        TaskOutputException lost = lostInput.get();
        if (lost != null) {
            throw lost;
        }
        if (pieces != null) {
            manifest = pieces.manifest();
        }
        if (pieceRows != null) {
            pieceRows.flush();
        }
        context.keepAlive();
        try {
            var unused = writer().commit(new TaskRecord(executor.notesOfTasks(), manifest, files).encode());
        } catch (IOException e) {
            throw executor.cannotStore(e);
        }
    }

    @Override
    public void close() throws IOException {
        try (TaskWriter abandoned = writer;
                PieceRows buffered = pieceRows) {
            writer = null;
        }
    }
}
