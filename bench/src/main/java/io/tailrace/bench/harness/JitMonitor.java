package io.tailrace.bench.harness;

import java.lang.management.ManagementFactory;
import java.time.Duration;

/** This JVM's JIT compiler, which on a small machine competes with the system under test for the cores. */
public final class JitMonitor {
    private static final Duration GLANCE = Duration.ofMillis(30);
    private static final int MOST_GLANCES = 50;

    private JitMonitor() {}

    /** How long it has worked so far. */
    static double seconds() {
        return ManagementFactory.getCompilationMXBean().getTotalCompilationTime() / 1e3;
    }

    /** Between rounds: lets it work through its queue, which it has done when the process goes quiet. */
    public static void catchUp() throws InterruptedException {
        for (int glance = 0; glance < MOST_GLANCES; glance++) {
            long before = Round.processCpuNanos();
            Thread.sleep(GLANCE.toMillis());
            if (Round.processCpuNanos() - before < GLANCE.toNanos() / 2) {
                return;
            }
        }
    }
}
