package io.tailrace.internal.concurrent;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.error.Rethrow;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;

/** Waits for futures and threads. */
public final class Waits {
    private Waits() {}

    /** Waits for a future that fails only with an {@link ExchangeException}, and throws that with this thread's stack. */
    public static <T> T await(CompletableFuture<T> future) throws InterruptedException {
        try {
            return future.get();
        } catch (ExecutionException e) {
            Rethrow.ifPresent(e.getCause() instanceof ExchangeException failure ? failure : null);
            throw new IllegalStateException(e);
        }
    }

    /**
     * A caller's own view of a future. Unlike a plain copy, it leaves nothing behind in the original if the caller ends
     * it first, so one that polls with a timeout does not fill the heap.
     */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback does not throw.
    public static <T> CompletableFuture<T> ownCopy(CompletableFuture<T> shared) {
        if (shared.isDone()) {
            return shared.copy();
        }
        CompletableFuture<T> own = new CompletableFuture<>();
        CompletableFuture.anyOf(shared, own).whenComplete((first, failure) -> {
            if (failure != null) {
                own.completeExceptionally(failure);
            } else if (!own.isDone()) {
                own.complete(shared.join());
            }
        });
        return own;
    }

    public static CompletableFuture<Void> allOf(Stream<? extends CompletableFuture<?>> futures) {
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
    }

    /** Waits for the thread to end. An interrupt meanwhile is kept for the caller. */
    public static void joinUninterruptibly(Thread thread) {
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
