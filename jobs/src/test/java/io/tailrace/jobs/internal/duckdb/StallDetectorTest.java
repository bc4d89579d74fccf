package io.tailrace.jobs.internal.duckdb;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.Set;
import org.junit.jupiter.api.Test;

class StallDetectorTest {
    private final StallDetector detector = new StallDetector(true);
    private final Set<Long> caller = Set.of(Thread.currentThread().getId());

    private void tickUntilIdle() {
        while (detector.tick(caller, 1).isZero()) {
            Thread.onSpinWait();
        }
    }

    @Test
    void aCallerThatComputesIsNotIdle() {
        tickUntilIdle();
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long endNanos =
                threads.getCurrentThreadCpuTime() + Duration.ofMillis(200).toNanos();
        while (threads.getCurrentThreadCpuTime() < endNanos) {
            Thread.onSpinWait();
        }
        assertThat(detector.tick(caller, 1)).isZero();
    }

    @Test
    void aNewCallOrAWaitForRowsIsNotIdle() {
        tickUntilIdle();
        assertThat(detector.tick(caller, 2)).isZero();
        tickUntilIdle();
        assertThat(detector.tick(Set.of(), 1)).isZero();
    }
}
