package io.tailrace.internal.concurrent;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeoutException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Real time: one timer thread, and a few workers that exist only while there is work. */
public final class SystemClock implements Clock {
    private static final Logger LOG = LoggerFactory.getLogger(SystemClock.class);
    private static final int WORKERS = Math.max(4, Runtime.getRuntime().availableProcessors());

    private final ScheduledThreadPoolExecutor timers = new ScheduledThreadPoolExecutor(
            1, new DefaultThreadFactory("tailrace-timer", true), new ThreadPoolExecutor.DiscardPolicy());
    private final ThreadPoolExecutor workers = workerPool("tailrace-worker");

    public SystemClock() {
        timers.setRemoveOnCancelPolicy(true);
        timers.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
    }

    /** A few daemon threads that exist only while there is work. Tasks that come after its shutdown are dropped. */
    public static ThreadPoolExecutor workerPool(String name) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                WORKERS,
                WORKERS,
                5,
                SECONDS,
                new LinkedBlockingQueue<>(),
                new DefaultThreadFactory(name, true),
                new ThreadPoolExecutor.DiscardPolicy());
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    @Override
    public long nanoTime() {
        return System.nanoTime();
    }

    @Override
    public Timer schedule(Runnable task, long delayNanos) {
        Future<?> scheduled = timers.schedule(() -> logFailure(task), delayNanos, NANOSECONDS);
        return () -> scheduled.cancel(false);
    }

    @Override
    public void offload(Runnable task) {
        workers.execute(() -> logFailure(task));
    }

    @Override
    public void await(CompletableFuture<?> future, long limitNanos) throws InterruptedException {
        try {
            future.get(limitNanos, NANOSECONDS);
        } catch (ExecutionException | TimeoutException e) {
            // Either ends the wait.
        }
    }

    private static void logFailure(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException | Error e) {
            LOG.error("A background task failed", e);
        }
    }

    @Override
    public void close() {
        timers.shutdown();
        workers.shutdown();
        try {
            if (!timers.awaitTermination(5, SECONDS) || !workers.awaitTermination(5, SECONDS)) {
                LOG.warn("A background task is still running after its node closed");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
