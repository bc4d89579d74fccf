package io.tailrace.jobs.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs tasks side by side, and never leaves one running. */
final class Tasks {
    private Tasks() {}

    /** @param onFailure hears of the first failure at once, and must make the other tasks end */
    static void runAll(List<Task> tasks, Consumer<Throwable> onFailure) {
        AtomicReference<@Nullable Throwable> first = new AtomicReference<>();
        Consumer<Throwable> failed = cause -> {
            if (first.compareAndSet(null, cause)) {
                onFailure.accept(cause);
            }
        };
        List<Thread> threads = new ArrayList<>();
        try {
            for (Task task : tasks) {
                Thread thread = new Thread(
                        () -> run(task, failed), Thread.currentThread().getName() + "-" + threads.size());
                thread.start();
                threads.add(thread);
            }
        } catch (OutOfMemoryError noMoreThreads) {
            failed.accept(noMoreThreads);
        }
        threads.forEach(Tasks::join);
        Throwable cause = first.get();
        if (cause != null) {
            throw Failures.explain(cause);
        }
    }

    private static void run(Task task, Consumer<Throwable> failed) {
        try {
            task.run();
        } catch (Throwable e) {
            failed.accept(e);
        }
    }

    /** Waits for the thread to end, and keeps an interrupt for later. */
    static void join(Thread thread) {
        boolean interrupted = false;
        while (thread.isAlive()) {
            try {
                thread.join();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
