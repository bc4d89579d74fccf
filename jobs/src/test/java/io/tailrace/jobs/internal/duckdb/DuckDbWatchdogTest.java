package io.tailrace.jobs.internal.duckdb;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.jobs.JobException;
import java.util.concurrent.CountDownLatch;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;

class DuckDbWatchdogTest {
    @Test
    void aTickThatThrowsFailsTheJob() throws Exception {
        BooleanSupplier failing = () -> {
            throw new OutOfMemoryError("Java heap space");
        };
        try (DuckDbWatchdog watchdog = new DuckDbWatchdog();
                DuckDbWatchdog.Call call = watchdog.enter(failing, () -> {})) {
            watchdog.start();

            assertThat(watchdog.cancelled().get(10, SECONDS)).hasMessageContaining("memory");
        }
    }

    @Test
    void anInterruptThatThrowsIsRepeated() throws Exception {
        CountDownLatch interrupts = new CountDownLatch(2);
        Runnable failing = () -> {
            interrupts.countDown();
            throw new IllegalStateException("The statement is closing.");
        };
        try (DuckDbWatchdog watchdog = new DuckDbWatchdog();
                DuckDbWatchdog.Call call = watchdog.enter(() -> false, failing)) {
            watchdog.cancel(JobException.failed("The job was cancelled."));

            assertThat(interrupts.await(10, SECONDS)).isTrue();
        }
    }
}
