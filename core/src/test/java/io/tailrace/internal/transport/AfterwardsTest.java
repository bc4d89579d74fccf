package io.tailrace.internal.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class AfterwardsTest {
    @Test
    void everyActionRunsThoughEarlierOnesThrowAndTheFirstFailureIsThrown() {
        RuntimeException first = new IllegalStateException("first");
        Error second = new AssertionError("second");
        CompletableFuture<Void> waiter = new CompletableFuture<>();
        Afterwards afterwards = new Afterwards();
        for (int twice = 0; twice < 2; twice++) {
            afterwards.then(() -> {
                throw first;
            });
        }
        afterwards.then(() -> {
            throw second;
        });
        afterwards.wake(waiter);

        assertThatThrownBy(afterwards::run).isSameAs(first);

        assertThat(waiter).isDone();
        assertThat(first.getSuppressed()).containsExactly(second);
    }
}
