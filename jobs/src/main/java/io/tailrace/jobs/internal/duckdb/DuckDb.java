package io.tailrace.jobs.internal.duckdb;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.Query;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.Budget;
import io.tailrace.jobs.internal.Failures;
import java.nio.file.Path;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.arrow.memory.BufferAllocator;
import org.duckdb.DuckDBConnection;
import org.duckdb.DuckDBDriver;
import org.jspecify.annotations.Nullable;

/** One worker's DuckDB, which starts when it is first needed and stops working when the job's query fails. Thread-safe. */
public final class DuckDb implements AutoCloseable {
    private static final long TICK_MILLIS = 100;

    private final Budget budget;
    private final Path temp;
    private final BufferAllocator allocator;
    private final Set<Session> sessions = ConcurrentHashMap.newKeySet();
    private final ScheduledExecutorService ticker = Executors.newSingleThreadScheduledExecutor(task -> {
        Thread thread = new Thread(task, "tailrace-duckdb-watch");
        thread.setDaemon(true);
        return thread;
    });

    @GuardedBy("this")
    private @Nullable DuckDBConnection database;

    @GuardedBy("this")
    private int threads;

    @GuardedBy("this")
    private boolean keepsOrder;

    private volatile @Nullable Query query;
    private final AtomicReference<@Nullable JobException> cancelled = new AtomicReference<>();

    public DuckDb(Budget budget, Path temp, BufferAllocator allocator) {
        this.budget = budget;
        this.threads = budget.threads();
        this.temp = temp;
        this.allocator = allocator;
    }

    /** A connection of its own, for one statement at a time. The caller closes it. */
    public synchronized Session session() {
        try {
            if (database == null) {
                database = start();
            }
            Session session = new Session(this, database.duplicate(), allocator);
            sessions.add(session);
            return session;
        } catch (SQLException | LinkageError e) {
            throw JobException.failed(
                    "DuckDB cannot start on this machine (" + Failures.reason(e.getCause() == null ? e : e.getCause())
                            + ").",
                    e);
        }
    }

    /** How many threads each statement may use. With one, a statement runs on its caller's thread alone. */
    public synchronized void useThreads(int threads) {
        this.threads = threads;
        set("threads", threads);
    }

    /** From now on, statements keep the order of the rows that they scan, which costs memory. */
    public synchronized void keepOrder() {
        keepsOrder = true;
        set("preserve_insertion_order", true);
    }

    public synchronized boolean keepsOrder() {
        return keepsOrder;
    }

    private synchronized void set(String setting, Object value) {
        if (database != null) {
            try (Session session = session()) {
                session.execute("SET GLOBAL " + setting + " = " + value);
            }
        }
    }

    /** From now on, DuckDB's work counts as the query's progress, and the query's failure cancels it. */
    public void watch(Query query) {
        this.query = query;
        var unused = query.outcome().whenComplete((done, failure) -> {
            if (failure != null) {
                cancel(Failures.explain(failure));
            }
        });
    }

    /** Makes every statement, running or later, throw the first cause given. It does not wait. */
    public void cancel(JobException cause) {
        if (cancelled.compareAndSet(null, cause)) {
            try {
                ticker.execute(this::tick);
            } catch (RejectedExecutionException closed) {
                // Nothing is running.
            }
        }
    }

    /** Throws if the job has failed. Long work that needs neither DuckDB nor an exchange calls this now and then. */
    public void checkNotCancelled() {
        JobException cause = cancelled.get();
        if (cause != null) {
            throw cause;
        }
    }

    void forget(Session session) {
        sessions.remove(session);
    }

    private synchronized DuckDBConnection start() throws SQLException {
        Properties settings = new Properties();
        settings.put(DuckDBDriver.JDBC_STREAM_RESULTS, "true");
        settings.put("autoinstall_known_extensions", "false");
        settings.put("autoload_known_extensions", "false");
        settings.put("memory_limit", budget.duckDbBytes() + "B");
        settings.put("threads", String.valueOf(threads));
        settings.put("temp_directory", temp.toString());
        budget.spillBytes().ifPresent(bytes -> settings.put("max_temp_directory_size", bytes + "B"));
        settings.put("preserve_insertion_order", String.valueOf(keepsOrder));
        // Each file is read once, so a cache of them would only take memory.
        settings.put("enable_external_file_cache", "false");
        DuckDBConnection started = (DuckDBConnection) new DuckDBDriver().connect("jdbc:duckdb:", settings);
        try (Statement statement = started.createStatement()) {
            // A key's file must not depend on where a worker runs.
            statement.execute("SET GLOBAL TimeZone = 'UTC'");
        }
        var unused = ticker.scheduleWithFixedDelay(this::tick, TICK_MILLIS, TICK_MILLIS, TimeUnit.MILLISECONDS);
        return started;
    }

    /** A cancel that lands just before a statement starts is lost, so it is repeated on every tick. */
    private void tick() {
        Query watched = query;
        if (cancelled.get() != null) {
            sessions.forEach(Session::interrupt);
        } else if (watched != null && sessions.stream().anyMatch(Session::isWorking)) {
            watched.reportProgress();
        }
    }

    @Override
    public synchronized void close() {
        ticker.shutdownNow();
        sessions.forEach(Session::close);
        try {
            if (database != null) {
                database.close();
            }
        } catch (SQLException e) {
            throw Session.explain(e);
        }
    }
}
