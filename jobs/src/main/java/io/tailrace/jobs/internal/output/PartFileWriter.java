package io.tailrace.jobs.internal.output;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.internal.storage.FileSync;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.arrow.IpcWriter;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.storage.LockedFolder;
import io.tailrace.jobs.internal.worker.TaskRunner;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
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

    /** A journal commits the syncs that wait together in one go, and NFS overlaps their round trips. */
    private static final int MAX_CONCURRENT_SYNCS = 16;

    private final WorkerContext context;
    private final OutputFolder destination;
    private final Path folder;
    private final RowSchema rowSchema;
    private final int files;
    private final RowGroupSizer rowGroups;
    private final @Nullable CopyStatement copy;
    private final Queue<Written> written = new ConcurrentLinkedQueue<>();

    PartFileWriter(WorkerContext context, OutputFolder destination, Path folder, RowSchema rowSchema, int files)
            throws IOException {
        this.context = context;
        this.destination = destination;
        this.folder = folder;
        this.rowSchema = rowSchema.visible();
        this.files = files;
        this.rowGroups = new RowGroupSizer(context);
        this.copy = destination.format().isArrow()
                ? null
                : new CopyStatement(destination, this.rowSchema, context, LockedFolder.supportsLocks(folder));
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
            copy(copy, file, session, session.register(counted, rowSchema));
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
        boolean parquet = destination.format() == Format.PARQUET;
        long rows = copy(copy, file, session, parquet ? ParquetCopyOptions.withoutStatistics(select) : select);
        context.progress().wrote(rows);
        return rows;
    }

    /** Starts a file of an Arrow result, for a caller that pushes batches. It counts once it is finished. */
    public IpcWriter openIpc(int file) {
        return new IpcWriter(
                stagedPath(file),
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
                    public void finished(long rows, long bytes) {
                        written.add(new Written(file, rows, bytes));
                    }

                    @Override
                    public JobException failed(IOException cause) {
                        return cannotWrite(destination, cause);
                    }
                });
    }

    static JobException cannotWrite(OutputFolder destination, Exception cause) {
        String reason =
                DuckDbErrors.of(cause).map(DuckDbErrors.Failure::ioReason).orElseGet(() -> JobErrors.reason(cause));
        return JobException.failed(
                "Cannot write the result for " + destination.displayPath() + " (" + reason
                        + "): make room there or choose another --out.",
                cause);
    }

    /** Where a file is until the commit. Any worker may read it once its writer has finished. */
    public Path stagedPath(int file) {
        return folder.resolve(destination.fileName(file, files));
    }

    /** Makes this worker's files durable, and checks that each then has the size that it was written with. */
    void sync(TaskRunner tasks) {
        Queue<Written> unsynced = new ConcurrentLinkedQueue<>(written);
        tasks.runAll(Collections.nCopies(Math.min(unsynced.size(), MAX_CONCURRENT_SYNCS), () -> {
            for (Written part = unsynced.poll(); part != null; part = unsynced.poll()) {
                context.keepAlive();
                try {
                    if (FileSync.syncFile(stagedPath(part.file())) != part.bytes()) {
                        throw PartFileVerifier.incomplete(stagedPath(part.file()));
                    }
                } catch (IOException e) {
                    throw cannotWrite(destination, e);
                }
            }
        }));
    }

    @CanIgnoreReturnValue
    private long copy(CopyStatement statement, int file, DuckDbSession session, String select) {
        CopyStatement.Result result = statement.run(session, select, stagedPath(file), rowGroups.copyOption());
        written.add(new Written(file, result.rows(), result.bytes()));
        return result.rows();
    }

    /** A file that has been written, by its number. */
    record Written(int file, long rows, long bytes) {}

    Written[] written() {
        return written.toArray(Written[]::new);
    }

    /** The result's files, from what each worker has written. */
    List<JobResult.Part> allParts(List<Written[]> byWorker) {
        Map<Integer, JobResult.Part> byNumber = new TreeMap<>();
        for (Written part : byWorker.stream().flatMap(Arrays::stream).toList()) {
            Path path = destination.displayPath().resolve(destination.fileName(part.file(), files));
            byNumber.put(part.file(), new JobResult.Part(path, part.rows(), part.bytes()));
        }
        if (byNumber.size() != files) {
            throw new IllegalStateException("The workers wrote " + byNumber.size() + " of " + files + " files.");
        }
        return List.copyOf(byNumber.values());
    }

    OutputFolder destination() {
        return destination;
    }
}
