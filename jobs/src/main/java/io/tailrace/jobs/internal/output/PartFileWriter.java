package io.tailrace.jobs.internal.output;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.arrow.IpcWriter;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/** Writes a result's files into its staging folder. Thread-safe: different files may be written side by side. */
public final class PartFileWriter {
    private static final int MAX_FILES = 100_000;

    private final WorkerContext context;
    private final OutputFolder destination;
    private final Path folder;
    private final RowSchema rowSchema;
    private final int files;
    private final RowGroupSizer rowGroups;
    private final @Nullable CopyStatement copy;
    private final Queue<Written> written = new ConcurrentLinkedQueue<>();

    PartFileWriter(WorkerContext context, OutputFolder destination, Path folder, RowSchema rowSchema, int files) {
        this.context = context;
        this.destination = destination;
        this.folder = folder;
        this.rowSchema = rowSchema.visible();
        this.files = files;
        this.rowGroups = new RowGroupSizer(context);
        this.copy = destination.format().isArrow() ? null : new CopyStatement(destination, this.rowSchema, context);
    }

    public static void checkCount(int files) {
        if (files < 1 || files > MAX_FILES) {
            throw new IllegalArgumentException(
                    "The number of partitions must be from 1 to " + MAX_FILES + ", not " + files + ".");
        }
    }

    public RowGroupSizer rowGroups() {
        return rowGroups;
    }

    /** Writes a file from rows in the result's layout, and closes the reader. */
    public void write(int file, ArrowReader rows) throws IOException {
        if (copy == null) {
            try (rows;
                    IpcWriter writer = openIpc(file)) {
                while (rows.loadNextBatch()) {
                    writer.write(rows.getVectorSchemaRoot(), rows);
                }
                writer.finish();
            }
            return;
        }
        ArrowReader counted = ForwardingReader.counting(rows, context.allocator(), context.progress()::wrote);
        try (DuckDbSession session = context.duckDb().session()) {
            wrote(file, copy.run(session, session.register(counted, rowSchema), path(file), rowGroups.copyOption()));
        }
    }

    /** Writes a file from a SELECT that has the result's layout, and returns how many rows that gave. */
    @CanIgnoreReturnValue
    public long write(int file, DuckDbSession session, String select) throws IOException {
        if (copy == null) {
            AtomicLong rows = new AtomicLong();
            write(file, ForwardingReader.counting(session.query(select), context.allocator(), rows::addAndGet));
            return rows.get();
        }
        long rows = copy.run(session, select, path(file), rowGroups.copyOption());
        context.progress().wrote(rows);
        wrote(file, rows);
        return rows;
    }

    /** Starts a file of an Arrow result, for a caller that pushes batches. It counts once it is finished. */
    public IpcWriter openIpc(int file) {
        return new IpcWriter(
                path(file),
                destination.format(),
                destination.codec(),
                rowSchema.schema(),
                context.allocator(),
                new IpcWriter.Listener() {
                    @Override
                    public void wrote(int rows) {
                        context.progress().wrote(rows);
                    }

                    @Override
                    public void finished(long rows) {
                        PartFileWriter.this.wrote(file, rows);
                    }

                    @Override
                    public JobException failed(IOException cause) {
                        return cannotWrite(destination, cause);
                    }
                });
    }

    static JobException cannotWrite(OutputFolder destination, Exception cause) {
        String reason = JobErrors.reason(cause).replaceFirst("^IO Error: .*\": ", "");
        reason = reason.replaceFirst("\",\"errno\".*", "");
        return JobException.failed(
                "Cannot write the result for " + destination.named() + " (" + reason
                        + "): make room there or choose another --out.",
                cause);
    }

    private Path path(int file) {
        return folder.resolve(destination.fileName(file, files));
    }

    private void wrote(int file, long rows) {
        written.add(new Written(file, rows, path(file).toFile().length()));
    }

    /** A file that has been written, by its number. */
    record Written(int file, long rows, long bytes) {}

    Written[] written() {
        return written.toArray(Written[]::new);
    }

    /** The result's files, from what each worker has written. */
    List<JobResult.Part> inOrder(List<Written[]> byWorker) {
        Map<Integer, JobResult.Part> byNumber = new TreeMap<>();
        byWorker.stream()
                .flatMap(Arrays::stream)
                .forEach(part -> byNumber.put(
                        part.file(),
                        new JobResult.Part(
                                destination.named().resolve(destination.fileName(part.file(), files)),
                                part.rows(),
                                part.bytes())));
        if (byNumber.size() != files) {
            throw new IllegalStateException("The workers wrote " + byNumber.size() + " of " + files + " files.");
        }
        return List.copyOf(byNumber.values());
    }

    OutputFolder destination() {
        return destination;
    }
}
