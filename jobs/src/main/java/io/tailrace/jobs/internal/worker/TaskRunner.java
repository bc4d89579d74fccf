package io.tailrace.jobs.internal.worker;

import io.tailrace.internal.concurrent.Waits;
import io.tailrace.jobs.internal.error.JobErrors;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs tasks concurrently, and never leaves one running. */
public final class TaskRunner {
    /** DuckDB recurses in native code, where an overflow ends the process. Only the pages in use take memory. */
    private static final long STACK_BYTES = 64 << 20;

    private final Consumer<Throwable> onFailure;

    /** The listener is told of each failure at once. */
    public TaskRunner(Consumer<Throwable> onFailure) {
        this.onFailure = onFailure;
    }

    /** A thread that may call DuckDB. It is a daemon, so that one which is stuck cannot keep the JVM alive. */
    public static Thread newThread(String name, Runnable work) {
        Thread thread = new Thread(null, work, name, STACK_BYTES);
        thread.setDaemon(true);
        return thread;
    }

    /** Runs each task on a thread of its own, and waits for all. A failure fails the job at once, and the first is thrown. */
    public void runAll(List<Task> tasks) {
        AtomicReference<@Nullable Throwable> first = new AtomicReference<>();
        Consumer<Throwable> failed = cause -> {
            first.compareAndSet(null, cause);
            onFailure.accept(cause);
        };
        List<Thread> threads = new ArrayList<>();
        try {
            for (Task task : tasks) {
                Thread thread =
                        newThread(Thread.currentThread().getName() + "-" + threads.size(), () -> run(task, failed));
                thread.start();
                threads.add(thread);
            }
        } catch (OutOfMemoryError noMoreThreads) {
            failed.accept(noMoreThreads);
        }
        threads.forEach(Waits::joinUninterruptibly);
        Throwable cause = first.get();
        if (cause != null) {
            throw JobErrors.explain(cause);
        }
    }

    private static void run(Task task, Consumer<Throwable> failed) {
        try {
            task.run();
        } catch (Throwable e) {
            failed.accept(e);
        }
    }
}
