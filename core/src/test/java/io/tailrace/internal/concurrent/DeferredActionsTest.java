package io.tailrace.internal.concurrent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class DeferredActionsTest {
    @Test
    void everyActionRunsThoughEarlierOnesThrowAndTheFirstFailureIsThrown() {
        RuntimeException first = new IllegalStateException("first");
        Error second = new AssertionError("second");
        CompletableFuture<Void> waiter = new CompletableFuture<>();
        DeferredActions deferred = new DeferredActions();
        for (int twice = 0; twice < 2; twice++) {
            deferred.then(() -> {
                throw first;
            });
        }
        deferred.then(() -> {
            throw second;
        });
        deferred.wake(waiter);

        assertThatThrownBy(deferred::run).isSameAs(first);

        assertThat(waiter).isDone();
        assertThat(first.getSuppressed()).containsExactly(second);
    }
}
