package io.tailrace.internal.stored;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs a store's requests several at once where they have latency, and otherwise on the caller's thread. Thread-safe. */
public final class IoThreads implements AutoCloseable {
    private static final int REMOTE_THREADS = 16;
    private static final int REMOTE_REQUESTS_PER_CALLER = 8;
    private static final int IDLE_SECONDS = 10;

    /** Nothing closes it, so its threads end soon after their last work. */
    private static final Executor OFFLOADED = new ThreadPoolExecutor(
            0, Integer.MAX_VALUE, 200, TimeUnit.MILLISECONDS, new SynchronousQueue<>(), IoThreads::newThread);

    /** A request about one item. */
    @FunctionalInterface
    interface Request<T, R> {
        R send(T item) throws IOException;
    }

    private final @Nullable ThreadPoolExecutor pool;

    public IoThreads(boolean remote) {
        pool = remote
                ? new ThreadPoolExecutor(
                        REMOTE_THREADS,
                        REMOTE_THREADS,
                        IDLE_SECONDS,
                        TimeUnit.SECONDS,
                        new LinkedBlockingQueue<>(),
                        IoThreads::newThread)
                : null;
        if (pool != null) {
            pool.allowCoreThreadTimeOut(true);
        }
    }

    /** Starts work that may block, for a caller that must not. There is a thread for each piece in progress. */
    public static <R> CompletableFuture<R> offload(Callable<R> work) {
        CompletableFuture<R> result = new CompletableFuture<>();
        OFFLOADED.execute(() -> {
            try {
                result.complete(work.call());
            } catch (Throwable e) {
                result.completeExceptionally(e);
            }
        });
        return result;
    }

    private static Thread newThread(Runnable work) {
        Thread thread = new Thread(work, "tailrace-storage");
        thread.setDaemon(true);
        return thread;
    }

    /** How many requests one caller should have in progress. */
    int depth() {
        return pool == null ? 1 : REMOTE_REQUESTS_PER_CALLER;
    }

    <T, R> CompletableFuture<R> start(T item, Request<T, R> request) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try {
                        return request.send(item);
                    } catch (IOException e) {
                        throw new CompletionException(e);
                    }
                },
                pool == null ? Runnable::run : pool);
    }

    /** The results in order, or the first item's failure. No request is in progress when it returns. */
    <T, R> List<R> map(List<T> items, Request<T, R> request) throws IOException {
        List<R> results = new ArrayList<>(items.size());
        forEach(items, request, results::add);
        return results;
    }

    /** Like {@link #map}, but keeps no more results than there are requests in progress. */
    <T, R> void forEach(List<T> items, Request<T, R> request, Consumer<R> results) throws IOException {
        ArrayDeque<CompletableFuture<R>> started = new ArrayDeque<>();
        Iterator<T> rest = items.iterator();
        try {
            while (rest.hasNext() || !started.isEmpty()) {
                while (rest.hasNext() && started.size() < depth()) {
                    started.add(start(rest.next(), request));
                }
                results.accept(await(started.element()));
                var unused = started.remove();
            }
        } finally {
            started.forEach(IoThreads::awaitQuietly);
        }
    }

    /** Throws what the request threw. */
    static <R> R await(CompletableFuture<R> request) throws IOException {
        try {
            return request.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while waiting for storage.");
        } catch (ExecutionException e) {
            if (e.getCause() instanceof IOException failure) {
                throw failure;
            } else if (e.getCause() instanceof RuntimeException failure) {
                throw failure;
            } else if (e.getCause() instanceof Error failure) {
                throw failure;
            }
            throw new IOException(e);
        }
    }

    /** Waits through interrupts, since the request may be using memory that the caller is about to free. */
    public static void awaitQuietly(CompletableFuture<?> request) {
        request.handle((result, failure) -> true).join();
    }

    @Override
    public void close() {
        if (pool != null) {
            pool.shutdown();
        }
    }
}
