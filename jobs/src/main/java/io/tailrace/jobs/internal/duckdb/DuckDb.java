package io.tailrace.jobs.internal.duckdb;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.Query;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** One worker's DuckDB, which starts when it is first needed and stops working when the job's query fails. Thread-safe. */
public final class DuckDb implements AutoCloseable {
    private static final long PROGRESS_MILLIS = 100;
    private static final long INTERRUPT_MILLIS = 5;
    private static final String KEEPS_ORDER = "preserve_insertion_order";

    private final BufferAllocator allocator;
    private final Set<DuckDbSession> sessions = ConcurrentHashMap.newKeySet();
    private final ScheduledExecutorService ticker = Executors.newSingleThreadScheduledExecutor(task -> {
        Thread thread = new Thread(task, "tailrace-duckdb-watch");
        thread.setDaemon(true);
        return thread;
    });

    @GuardedBy("this")
    private @Nullable DuckDbInstance database;

    @GuardedBy("this")
    private boolean reusable;

    @GuardedBy("this")
    private final Map<String, String> settings = new LinkedHashMap<>();

    @GuardedBy("this")
    private final Set<String> alwaysDisabled = new HashSet<>();

    @GuardedBy("this")
    private List<String> disabled = List.of();

    private volatile @Nullable Query query;
    private final AtomicReference<@Nullable JobException> cancelled = new AtomicReference<>();

    /** The most memory, threads and spill space that DuckDB may use. */
    public record Limits(long memoryBytes, int threads, OptionalLong spillBytes) {}

    public DuckDb(Limits limits, Path temp, BufferAllocator allocator) {
        this.allocator = allocator;
        settings.put("memory_limit", limits.memoryBytes() + "B");
        settings.put("threads", String.valueOf(limits.threads()));
        settings.put("temp_directory", temp.toString());
        settings.put(KEEPS_ORDER, "false");
        if (limits.spillBytes().isPresent()) {
            settings.put("max_temp_directory_size", limits.spillBytes().getAsLong() + "B");
        }
    }

    /** A connection of its own, for one statement at a time. The caller closes it. */
    public synchronized DuckDbSession session() {
        if (ticker.isShutdown()) {
            throw new IllegalStateException("The job's DuckDB is closed.");
        }
        try {
            if (database == null) {
                database = start();
            }
            DuckDbSession session = new DuckDbSession(this, database.connect(), allocator);
            sessions.add(session);
            return session;
        } catch (SQLException | LinkageError e) {
            throw JobException.failed(
                    "DuckDB cannot start on this machine (" + JobErrors.reason(e.getCause() == null ? e : e.getCause())
                            + ").",
                    e);
        }
    }

    /**
     * Promises, before the first session, that the job will leave nothing in DuckDB but tables and what it {@link #set}s.
     * It may then take over the DuckDB of an earlier such job, and pass it on.
     */
    public synchronized void allowReuse() {
        reusable = database == null;
    }

    /** How many threads each statement may use. With one, a statement runs on its caller's thread alone. */
    public void useThreads(int threads) {
        set("threads", threads);
    }

    /** From now on, statements keep the order of the rows that they scan, which costs memory. */
    public void keepOrder() {
        set(KEEPS_ORDER, true);
    }

    public synchronized boolean keepsOrder() {
        return Boolean.parseBoolean(settings.get(KEEPS_ORDER));
    }

    /** Turns an optimizer off for the rest of the job, whatever {@link #disableOptimizers} is given later. */
    public synchronized void alwaysDisableOptimizer(String name) {
        alwaysDisabled.add(name);
        disableOptimizers(disabled);
    }

    /** Turns these optimizers off, in place of those of an earlier call. */
    public synchronized void disableOptimizers(List<String> names) {
        disabled = names;
        Set<String> all = new TreeSet<>(alwaysDisabled);
        all.addAll(names);
        set("disabled_optimizers", String.join(",", all));
    }

    /** Makes a setting for all of this job's sessions. */
    public synchronized void set(String setting, Object value) {
        settings.put(setting, value.toString());
        if (database != null) {
            try {
                database.set(setting, value.toString());
            } catch (SQLException e) {
                throw DuckDbErrors.explain(e);
            }
        }
    }

    /** From now on, DuckDB's work counts as the query's progress, and the query's failure cancels it. */
    public void watch(Query query) {
        this.query = query;
        var unused = query.outcome().whenComplete((done, failure) -> {
            if (failure != null) {
                cancel(JobErrors.explain(failure));
            }
        });
    }

    /** Makes every statement, running or later, throw the first cause given. It does not wait. */
    public void cancel(JobException cause) {
        if (cancelled.compareAndSet(null, cause)) {
            try {
                // An interrupt that lands just before a statement starts is lost, so it is repeated.
                var unused = ticker.scheduleWithFixedDelay(
                        () -> sessions.forEach(DuckDbSession::interrupt), 0, INTERRUPT_MILLIS, TimeUnit.MILLISECONDS);
            } catch (RejectedExecutionException closed) {
                // Nothing is running.
            }
        }
    }

    /** Throws if the job has failed. */
    public void checkNotCancelled() {
        JobException cause = cancelled.get();
        if (cause != null) {
            throw cause;
        }
    }

    /** Reports progress to the job's query if there is one yet, and throws if the job has failed. */
    public void keepAlive() {
        checkNotCancelled();
        Query watched = query;
        if (watched != null) {
            watched.reportProgress();
        }
    }

    void forget(DuckDbSession session) {
        sessions.remove(session);
    }

    private synchronized DuckDbInstance start() throws SQLException {
        DuckDbInstance started =
                reusable ? DuckDbInstancePool.OF_PROCESS.take(settings) : DuckDbInstance.start(settings);
        var unused = ticker.scheduleWithFixedDelay(
                this::reportProgress, PROGRESS_MILLIS, PROGRESS_MILLIS, TimeUnit.MILLISECONDS);
        return started;
    }

    private void reportProgress() {
        Query watched = query;
        if (watched != null && sessions.stream().anyMatch(DuckDbSession::isWorking)) {
            watched.reportProgress();
        }
    }

    @Override
    public synchronized void close() {
        ticker.shutdownNow();
        boolean passesOn = false;
        try {
            sessions.forEach(DuckDbSession::close);
            passesOn = reusable;
        } finally {
            DuckDbInstance used = database;
            database = null;
            if (used != null && passesOn) {
                DuckDbInstancePool.OF_PROCESS.giveBack(used);
            } else if (used != null) {
                used.close();
            }
        }
    }
}
