package io.tailrace.internal.concurrent;

import java.util.concurrent.CompletableFuture;

/** Time and background work. A simulation replaces it, to run whole clusters on one thread. */
public interface Clock extends AutoCloseable {
    long nanoTime();

    /** Runs a brief task later. It never runs the task before it returns. */
    Timer schedule(Runnable task, long delayNanos);

    /** Runs a task that may be long or may block, without delaying the timers. It never runs it before it returns. */
    void offload(Runnable task);

    /** Blocks until the future completes, in any way, or the time is up. */
    void await(CompletableFuture<?> future, long limitNanos) throws InterruptedException;

    /** Ends the threads. Tasks that come later are dropped. */
    @Override
    void close();

    /** A scheduled task. */
    @FunctionalInterface
    interface Timer {
        void cancel();
    }
}
