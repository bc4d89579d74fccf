package io.tailrace.jobs.internal.worker;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.internal.storage.ObjectStore;
import io.tailrace.internal.storage.StorageException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.internal.duckdb.DuckDb;
import io.tailrace.jobs.internal.error.JobErrors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.util.AutoCloseables;
import org.jspecify.annotations.Nullable;

/** The state that one worker has before it joins the others: memory, a folder for temporary files, and DuckDB. Thread-safe. */
public final class WorkerContext implements AutoCloseable {
    /** How finely the input of a job with a checkpoint is split, whatever its number of workers. */
    private static final int TASK_SHARERS = 8;

    private final JobOptions options;
    private final PlanJournal journal = new PlanJournal();
    private final int rank;
    private final WorkerResources resources;
    private final Path temp;
    private final ProgressTracker progress;
    private final BufferAllocator allocator = new RootAllocator();
    private final Set<String> notes = new CopyOnWriteArraySet<>();
    private final List<Runnable> inputChecks = new CopyOnWriteArrayList<>();
    private final List<AutoCloseable> resourcesToClose = new CopyOnWriteArrayList<>();
    private final LongAdder rowsRead = new LongAdder();
    private final AtomicLong tempIds = new AtomicLong();
    private final AtomicLong spilledRunBytes = new AtomicLong();
    private final DuckDb duckDb;
    private volatile @Nullable Peers peers;

    @GuardedBy("this")
    private @Nullable ObjectStore s3;

    /** Work that all the workers do together while they plan. */
    @FunctionalInterface
    public interface PeerStep<T> {
        T run(Worker worker) throws Exception;
    }

    /** Joins the other workers for one step. */
    public interface Peers {
        <T> T run(Map<String, String> identity, PeerStep<T> step) throws Exception;
    }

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

    /** Whether the job has a checkpoint. The worker then plans and runs each task as if it were the only one. */
    public boolean runsTasks() {
        return options.checkpoint().isPresent();
    }

    /** Its place among the {@link #workers}. */
    public int rank() {
        return runsTasks() ? 0 : rank;
    }

    /** How many workers exchange rows with each other. */
    public int workers() {
        return runsTasks() ? 1 : options.workers().count();
    }

    /** For how many workers to split the input. */
    public int sharers() {
        return runsTasks() ? TASK_SHARERS : workers();
    }

    public PlanJournal journal() {
        return journal;
    }

    public WorkerResources resources() {
        return resources;
    }

    /** A private folder, which is removed with all that it holds when the job ends. */
    public Path temp() {
        return temp;
    }

    /** A number that this worker has not yet used, for the name of a temporary file. */
    public long nextTempId() {
        return tempIds.getAndIncrement();
    }

    /** Counts bytes that the worker's sorts add to the disk or remove from it, and returns the total. */
    @CanIgnoreReturnValue
    public long addSpilledRunBytes(long bytes) {
        return spilledRunBytes.addAndGet(bytes);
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

    public void setPeers(Peers peers) {
        this.peers = peers;
    }

    /** While planning: joins the others early, for a step that all take in the same order. They must agree on the identity. */
    public <T> T withPeers(Map<String, String> identity, PeerStep<T> step) {
        try {
            return requireNonNull(peers).run(identity, step);
        } catch (Exception e) {
            throw JobErrors.explain(e);
        }
    }

    /** Closes the resource when the worker ends, before the S3 client and DuckDB. */
    public void onClose(AutoCloseable resource) {
        resourcesToClose.add(resource);
    }

    /** Counts input rows in this worker's share, before any filter. */
    public void addRowsRead(long rows) {
        rowsRead.add(rows);
    }

    public long rowsRead() {
        return rowsRead.sum();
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
        List<AutoCloseable> all = new ArrayList<>(resourcesToClose);
        synchronized (this) {
            if (s3 != null) {
                all.add(s3);
            }
        }
        all.addAll(List.of(duckDb, allocator));
        try {
            AutoCloseables.close(all);
        } catch (Exception e) {
            throw JobErrors.explain(e);
        }
    }
}
