package io.tailrace.jobs.internal.duckdb;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.Query;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** One worker's DuckDB, which starts when it is first needed and stops working when the job's query fails. Thread-safe. */
public final class DuckDb implements AutoCloseable {
    private static final String PRESERVE_ORDER = "preserve_insertion_order";

    private final BufferAllocator allocator;
    private final Set<DuckDbSession> sessions = ConcurrentHashMap.newKeySet();
    private final DuckDbWatchdog watchdog = new DuckDbWatchdog();
    private final DamagedFileFinder damagedFiles = new DamagedFileFinder();
    private final List<BiConsumer<DuckDbSession, String>> statementListeners = new CopyOnWriteArrayList<>();

    @GuardedBy("this")
    private boolean closed;

    @GuardedBy("this")
    private @Nullable DuckDbInstance instance;

    @GuardedBy("this")
    private boolean reusable;

    @GuardedBy("this")
    private final Map<String, String> settings = new LinkedHashMap<>();

    @GuardedBy("this")
    private final Set<String> alwaysDisabled = new HashSet<>();

    @GuardedBy("this")
    private List<String> disabled = List.of();

    /** The most memory, threads and spill space that DuckDB may use. */
    public record Limits(long memoryBytes, int threads, OptionalLong spillBytes) {}

    public DuckDb(Limits limits, Path temp, BufferAllocator allocator) {
        this.allocator = allocator;
        settings.put("memory_limit", limits.memoryBytes() + "B");
        settings.put("threads", String.valueOf(limits.threads()));
        watchdog.threads(limits.threads());
        settings.put("temp_directory", temp.toString());
        settings.put(PRESERVE_ORDER, "false");
        if (limits.spillBytes().isPresent()) {
            settings.put("max_temp_directory_size", limits.spillBytes().getAsLong() + "B");
        }
    }

    /** A connection of its own, for one statement at a time. The caller closes it. */
    public synchronized DuckDbSession session() {
        if (closed) {
            throw new IllegalStateException("The job's DuckDB is closed.");
        }
        try {
            if (instance == null) {
                instance = reusable ? DuckDbInstancePool.SHARED.take(settings) : DuckDbInstance.start(settings);
                watchdog.start();
            }
            DuckDbSession session = new DuckDbSession(this, watchdog, instance.connect(), allocator);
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
     * It may then take its instance from the pool, and return it there.
     */
    public synchronized void allowReuse() {
        reusable = instance == null;
    }

    /** Takes back {@link #allowReuse}, before the job leaves something in DuckDB after all. */
    public synchronized void forbidReuse() {
        reusable = false;
    }

    /** How many threads each statement may use. With one, a statement runs on its caller's thread alone. */
    public void useThreads(int threads) {
        set("threads", threads);
        watchdog.threads(threads);
    }

    /** From now on, statements keep the order of the rows that they scan, which costs memory. */
    public void keepOrder() {
        set(PRESERVE_ORDER, true);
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

    /** Applies a setting to all of this job's sessions. */
    public synchronized void set(String setting, Object value) {
        settings.put(setting, value.toString());
        if (instance != null) {
            try (DuckDbWatchdog.Call call = watchdog.enter()) {
                instance.set(setting, value.toString());
            } catch (SQLException e) {
                throw DuckDbErrors.explain(e);
            }
        }
    }

    /**
     * Records that some view or statement reads a file, so that an error in decoding it can name it.
     *
     * @param select reads those rows of that file alone
     * @return forgets the scan
     */
    public Runnable addScan(Path file, Supplier<String> select) {
        return damagedFiles.add(file, select);
    }

    /** For a failure whose reason is lost: reads every recorded file again, and names one that is damaged. */
    public Optional<JobException> findDamagedFile(JobException failure) {
        return damagedFiles.search(failure, this);
    }

    /** The listener is given each statement before it runs, with its session, in which it may run others. */
    public void beforeEachStatement(BiConsumer<DuckDbSession, String> listener) {
        statementListeners.add(listener);
    }

    void announce(DuckDbSession session, String sql) {
        statementListeners.forEach(listener -> listener.accept(session, sql));
    }

    JobException nameDamagedFile(JobException failure) {
        return damagedFiles.explain(failure, this);
    }

    /** From now on, DuckDB's work counts as the query's progress, and the query's failure cancels it. */
    public void watch(Query query) {
        watchdog.reportTo(query);
        var unused = query.outcome().whenComplete((done, failure) -> {
            if (failure != null) {
                cancel(JobErrors.explain(failure));
            }
        });
    }

    /** From now on, DuckDB is cancelled if its statements neither compute nor wait for rows for this long. */
    public void stallTimeout(Duration timeout) {
        watchdog.stallTimeout(timeout);
    }

    /** From now on, the worker is also cancelled if it reports no progress for that long, as when its checkpoint hangs. */
    public void requireProgress(String checkpoint) {
        watchdog.requireProgress(checkpoint);
    }

    /** Waits for other workers or for the caller, which {@link #requireProgress} does not time. */
    public <T> T untimed(Callable<T> wait) throws Exception {
        return watchdog.untimed(wait);
    }

    /** Like {@link #keepAlive}, for work that goes on after a cancellation. */
    public void reportProgress() {
        watchdog.reportProgress();
    }

    /** Makes every statement, running or later, throw the first cause given. It does not wait. */
    public void cancel(JobException cause) {
        watchdog.cancel(cause);
    }

    /** The listener gets the cause of the first cancellation, and must not block. */
    public void onCancel(Consumer<JobException> listener) {
        var unused = watchdog.cancelled().thenAccept(listener);
    }

    /** Throws if the job has failed. */
    public void checkNotCancelled() {
        if (watchdog.cancelled().isDone()) {
            throw watchdog.cancelled().join();
        }
    }

    /** Reports progress to the job's query if there is one yet, and throws if the job has failed. */
    public void keepAlive() {
        checkNotCancelled();
        watchdog.reportProgress();
    }

    void forget(DuckDbSession session) {
        sessions.remove(session);
    }

    @Override
    public synchronized void close() {
        closed = true;
        DuckDbInstance used = instance;
        instance = null;
        try (watchdog;
                DuckDbWatchdog.Call call = watchdog.enter()) {
            boolean reuse = false;
            try {
                sessions.forEach(DuckDbSession::close);
                reuse = reusable;
            } finally {
                if (used != null && reuse) {
                    DuckDbInstancePool.SHARED.release(used);
                } else if (used != null) {
                    used.close();
                }
            }
        }
    }
}
