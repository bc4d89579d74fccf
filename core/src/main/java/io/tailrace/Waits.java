package io.tailrace;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.error.Rethrown;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** The blocking form of the non-blocking API. */
final class Waits {
    private Waits() {}

    /** Waits for a future that fails only with an {@link ExchangeException}, and throws that with this thread's stack. */
    static <T> T await(CompletableFuture<T> future) throws InterruptedException {
        try {
            return future.get();
        } catch (ExecutionException e) {
            if (e.getCause() instanceof ExchangeException failure) {
                throw Rethrown.of(failure);
            }
            throw new IllegalStateException(e);
        }
    }
}
