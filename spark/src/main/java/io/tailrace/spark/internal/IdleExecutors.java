package io.tailrace.spark.internal;

import io.tailrace.jobs.internal.checkpoint.TaskServer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Keeps a job's executors, with their plans and DuckDBs, from one Spark task to the next in this JVM. One is opened only
 * in the place of any that is idle, so there are no more than slots. Spark does not tell an executor that a job has ended,
 * so each is closed after a few idle seconds.
 */
final class IdleExecutors {
    private static final long MAX_IDLE_SECONDS = 5;

    /** Its own lock guards it. */
    private static final List<IdleExecutor> IDLE = new ArrayList<>();

    static {
        // An application's executors exit as soon as its last job ends, and would leave their temporary folders.
        try {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> close(any -> true), "tailrace-close-executors"));
        } catch (IllegalStateException alreadyExiting) {
            // As in a driver that a signal has stopped, which then only calls closeRun.
        }
    }

    /** Tasks with equal keys can use each other's executors. */
    record Key(String runId, long grantedBytes) {}

    private record IdleExecutor(Key key, TaskServer executor, long sinceNanos) {}

    private IdleExecutors() {}

    /** The caller closes the executor, or gives it to {@link #keep}. */
    static TaskServer takeOrOpen(Key key, Supplier<TaskServer> open) {
        return remove(idle -> idle.key().equals(key)).orElseGet(() -> {
            remove(any -> true).ifPresent(TaskServer::close);
            return open.get();
        });
    }

    static void keep(Key key, TaskServer executor) {
        IdleExecutor idle = new IdleExecutor(key, executor, System.nanoTime());
        synchronized (IDLE) {
            IDLE.add(idle);
        }
        CompletableFuture.delayedExecutor(MAX_IDLE_SECONDS, TimeUnit.SECONDS).execute(() -> close(idle::equals));
    }

    /** Closes those of a run that has ended, which in Spark's local mode are in the driver's JVM. */
    static void closeRun(String runId) {
        close(idle -> idle.key().runId().equals(runId));
    }

    private static void close(Predicate<IdleExecutor> chosen) {
        for (var next = remove(chosen); next.isPresent(); next = remove(chosen)) {
            next.get().close();
        }
    }

    private static Optional<TaskServer> remove(Predicate<IdleExecutor> chosen) {
        synchronized (IDLE) {
            Optional<IdleExecutor> found = IDLE.stream().filter(chosen).findFirst();
            found.ifPresent(IDLE::remove);
            return found.map(IdleExecutor::executor);
        }
    }
}
