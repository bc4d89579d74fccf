package io.tailrace.jobs.internal.worker;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.internal.storage.ObjectStore;
import io.tailrace.internal.storage.StorageException;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.internal.duckdb.DuckDb;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CopyOnWriteArraySet;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.jspecify.annotations.Nullable;

/** The state that one worker has before it joins the others: memory, a folder for temporary files, and DuckDB. Thread-safe. */
public final class WorkerContext implements AutoCloseable {
    private final JobOptions options;
    private final int rank;
    private final WorkerResources resources;
    private final Path temp;
    private final ProgressTracker progress;
    private final BufferAllocator allocator = new RootAllocator();
    private final Set<String> notes = new CopyOnWriteArraySet<>();
    private final List<Runnable> inputChecks = new CopyOnWriteArrayList<>();
    private final DuckDb duckDb;

    @GuardedBy("this")
    private @Nullable ObjectStore s3;

    public WorkerContext(JobOptions options, int rank, Path temp, ProgressTracker progress) {
        this.options = options;
        this.rank = rank;
        this.resources = WorkerResources.of(options);
        this.temp = temp;
        this.progress = progress;
        this.duckDb = new DuckDb(
                new DuckDb.Limits(resources.duckDbBytes(), resources.threads(), resources.spillBytes()),
                temp.resolve("duckdb"),
                allocator);
        options.query().stallTimeout().ifPresent(duckDb::stallTimeout);
    }

    public JobOptions options() {
        return options;
    }

    public int rank() {
        return rank;
    }

    public int workers() {
        return options.workers().count();
    }

    public WorkerResources resources() {
        return resources;
    }

    /** A private folder, which is removed with all that it holds when the job ends. */
    public Path temp() {
        return temp;
    }

    public ProgressTracker progress() {
        return progress;
    }

    /** The parent of the node's allocator, for batches on their way from or to a file. */
    public BufferAllocator allocator() {
        return allocator;
    }

    public DuckDb duckDb() {
        return duckDb;
    }

    /** The worker's S3 client, which is opened on first use and closed with the worker. */
    public synchronized ObjectStore s3() throws StorageException {
        if (s3 == null) {
            s3 = ObjectStore.s3();
        }
        return s3;
    }

    /**
     * Long work outside DuckDB and the exchange calls this now and then, so that peers do not take it for a stall. It
     * throws if the job has been cancelled. It is cheap enough to call for every buffer or batch.
     */
    public void keepAlive() {
        duckDb.keepAlive();
    }

    /** Adds a check that throws if an input is no longer what the job began to read. */
    public void addInputCheck(Runnable check) {
        inputChecks.add(check);
    }

    /** Throws a {@link JobException} that names an input which has changed since the job found it. */
    public void checkInputs() {
        inputChecks.forEach(Runnable::run);
    }

    /** Adds a line to the job's summary. */
    public void note(String line) {
        notes.add(line);
    }

    public String[] notes() {
        return notes.toArray(String[]::new);
    }

    @Override
    public void close() {
        try (allocator) {
            duckDb.close();
        } finally {
            synchronized (this) {
                if (s3 != null) {
                    s3.close();
                }
            }
        }
    }
}
