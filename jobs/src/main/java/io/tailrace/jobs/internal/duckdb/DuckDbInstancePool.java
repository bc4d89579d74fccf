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

    private static final long KEEP_SECONDS = 5;

    /** One stay, so that the end of an earlier one does not close the instance. */
    private static final class Stay {
        final DuckDbInstance instance;

        Stay(DuckDbInstance instance) {
            this.instance = instance;
        }
    }

    @GuardedBy("this")
    private final Deque<Stay> stays = new ArrayDeque<>();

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

    /** An idle instance, or else a new one. The caller gives it back or closes it. */
    DuckDbInstance take(Map<String, String> settings) throws SQLException {
        Stay stay = latest();
        if (stay == null) {
            return DuckDbInstance.start(settings);
        }
        try {
            stay.instance.configure(settings);
            return stay.instance;
        } catch (SQLException e) {
            stay.instance.close();
            throw e;
        }
    }

    private synchronized @Nullable Stay latest() {
        return stays.pollLast();
    }

    /** Takes ownership. An instance that cannot be cleared is closed at once. */
    void release(DuckDbInstance instance) {
        if (instance.clear()) {
            keep(new Stay(instance));
        } else {
            instance.close();
        }
    }

    private synchronized void keep(Stay stay) {
        if (exiting) {
            stay.instance.close();
        } else {
            stays.add(stay);
            CompletableFuture.delayedExecutor(KEEP_SECONDS, TimeUnit.SECONDS).execute(() -> end(stay));
        }
    }

    private synchronized void end(Stay stay) {
        if (stays.remove(stay)) {
            stay.instance.close();
        }
    }

    private synchronized void closeAll() {
        exiting = true;
        stays.forEach(stay -> stay.instance.close());
        stays.clear();
    }
}
