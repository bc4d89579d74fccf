package io.tailrace.bench.harness;

import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Tasks that run at once, each on a thread of its own. Not thread-safe. */
public final class TaskGroup {
    private static final ExecutorService THREADS = Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task, "bench");
        thread.setDaemon(true);
        return thread;
    });

    private final CompletionService<Boolean> tasks = new ExecutorCompletionService<>(THREADS);
    private int running;

    /** Work that may throw. */
    @FunctionalInterface
    public interface Task {
        void run() throws Exception;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The completion service hands the future to await().
    public void start(Task task) {
        running++;
        tasks.submit(() -> {
            task.run();
            return true;
        });
    }

    /** Waits for all of the tasks, or for the first that fails. */
    public void await() throws InterruptedException, ExecutionException {
        for (; running > 0; running--) {
            tasks.take().get();
        }
    }
}
