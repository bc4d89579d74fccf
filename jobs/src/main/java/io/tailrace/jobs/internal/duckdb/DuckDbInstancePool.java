package io.tailrace.jobs.internal.duckdb;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the DuckDBs of finished jobs, cleared, for a few seconds: to start and stop one takes longer than a small query.
 * There are never more than were in use at once. Thread-safe.
 */
final class DuckDbInstancePool {
    static final DuckDbInstancePool SHARED = new DuckDbInstancePool();

    private static final long MAX_IDLE_SECONDS = 5;

    /** One idle period, so that the expiry of an earlier one does not close the instance. */
    private static final class IdleEntry {
        final DuckDbInstance instance;

        IdleEntry(DuckDbInstance instance) {
            this.instance = instance;
        }
    }

    @GuardedBy("this")
    private final Deque<IdleEntry> idle = new ArrayDeque<>();

    @GuardedBy("this")
    private boolean exiting;

    private DuckDbInstancePool() {
        try {
            // DuckDB must not be closing on another thread while the process tears its library down.
            Runtime.getRuntime().addShutdownHook(new Thread(this::closeAll, "tailrace-duckdb-exit"));
        } catch (IllegalStateException alreadyExiting) {
            exiting = true;
        }
    }

    /** An idle instance, or else a new one. The caller releases or closes it. */
    DuckDbInstance take(Map<String, String> settings) throws SQLException {
        IdleEntry entry = pollNewest();
        if (entry == null) {
            return DuckDbInstance.start(settings);
        }
        try {
            entry.instance.configure(settings);
            return entry.instance;
        } catch (SQLException e) {
            entry.instance.close();
            throw e;
        }
    }

    private synchronized @Nullable IdleEntry pollNewest() {
        return idle.pollLast();
    }

    /** Takes ownership. An instance that cannot be cleared is closed at once. */
    void release(DuckDbInstance instance) {
        if (instance.clear()) {
            addIdle(new IdleEntry(instance));
        } else {
            instance.close();
        }
    }

    private synchronized void addIdle(IdleEntry entry) {
        if (exiting) {
            entry.instance.close();
        } else {
            idle.add(entry);
            CompletableFuture.delayedExecutor(MAX_IDLE_SECONDS, TimeUnit.SECONDS)
                    .execute(() -> expire(entry));
        }
    }

    private synchronized void expire(IdleEntry entry) {
        if (idle.remove(entry)) {
            entry.instance.close();
        }
    }

    private synchronized void closeAll() {
        exiting = true;
        idle.forEach(entry -> entry.instance.close());
        idle.clear();
    }
}
