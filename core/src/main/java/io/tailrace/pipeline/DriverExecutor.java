package io.tailrace.pipeline;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.internal.concurrent.Waits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A fixed number of threads, on which the drivers of any number of plans and queries take turns. A driver keeps a thread
 * until it must wait or its time slice is over, and a waiting driver holds no thread and uses no CPU. Thread-safe.
 */
public final class DriverExecutor implements AutoCloseable {
    /** Short, so that a consumer gets its turn while its batches are still in cache. */
    private static final Duration DEFAULT_SLICE = Duration.ofMillis(1);

    private final long sliceNanos;
    private final BlockingQueue<Driver> queue = new LinkedBlockingQueue<>();
    private final List<Thread> threads = new ArrayList<>();

    @GuardedBy("this")
    private final Set<PlanExecution> runs = new HashSet<>();

    @GuardedBy("this")
    private boolean closed;

    private volatile boolean stopping;

    /** Starts the threads, with a time slice of 1 ms. */
    public DriverExecutor(int threads) {
        this(threads, DEFAULT_SLICE);
    }

    /** Starts the threads. A slice ends between two calls to operators, never within one. */
    public DriverExecutor(int threads, Duration slice) {
        this(threads, slice, daemonThreads());
    }

    private static ThreadFactory daemonThreads() {
        AtomicInteger made = new AtomicInteger();
        return task -> {
            Thread thread = new Thread(task, "tailrace-driver-" + made.getAndIncrement());
            thread.setDaemon(true);
            return thread;
        };
    }

    /** Starts threads from the caller's factory, which sets their names, priorities and context. */
    public DriverExecutor(int threads, Duration slice, ThreadFactory factory) {
        if (threads < 1 || slice.isNegative() || slice.toHours() > 0) {
            throw new IllegalArgumentException(
                    "An executor needs at least one thread and a slice of under an hour, not " + threads + " and "
                            + slice + ".");
        }
        sliceNanos = slice.toNanos();
        for (int i = 0; i < threads; i++) {
            this.threads.add(
                    Objects.requireNonNull(factory.newThread(this::serve), "The thread factory made no thread."));
        }
        this.threads.forEach(Thread::start);
    }

    private void serve() {
        while (!stopping) {
            try {
                queue.take().run();
            } catch (InterruptedException e) {
                // Either the executor is closing, or an operator left the flag set, which must not cost a thread.
            }
        }
    }

    /** Cancels the queries whose plans still run here, and waits until their operators are closed and the threads gone. */
    @Override
    public void close() {
        if (threads.contains(Thread.currentThread())) {
            throw new IllegalStateException("An executor cannot be closed from one of its own threads.");
        }
        List<PlanExecution> running;
        synchronized (this) {
            closed = true;
            running = List.copyOf(runs);
        }
        running.forEach(run -> run.query.cancel("The executor that ran its plan was closed."));
        running.forEach(run -> run.ended.join());
        stopping = true;
        threads.forEach(Thread::interrupt);
        threads.forEach(Waits::joinUninterruptibly);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback does not throw.
    synchronized void admit(PlanExecution run) {
        if (closed) {
            throw new IllegalStateException("The executor is closed.");
        }
        runs.add(run);
        run.ended.thenRun(() -> forget(run));
    }

    private synchronized void forget(PlanExecution run) {
        runs.remove(run);
    }

    void enqueue(Driver driver) {
        queue.add(driver);
    }

    long sliceNanos() {
        return sliceNanos;
    }
}
