package io.tailrace.jobs.internal.duckdb;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tells a DuckDB that is blocked from one that computes. DuckDB's own progress figure stands still during a sort or a
 * large join, so the evidence is CPU time: the process's, less that of the Java threads that are not inside DuckDB. Time
 * is counted in ticks, so that a pause of the process is no stall. Not thread-safe.
 */
final class StallDetector {
    static final Duration TICK = Duration.ofMillis(100);

    /** Most calls return sooner than this, and cost no measurement. */
    private static final int TICKS_BEFORE_MEASURING = 5;

    /** The process's CPU time is counted in steps of 10 ms. */
    private static final long CLOCK_ERROR_NANOS = 20_000_000;

    /** A thread that waits inside DuckDB polls, and so does the JVM. Each takes less than this share of a processor. */
    private static final double POLLING_SHARE = 0.01;

    private record CpuTimes(long processNanos, Map<Long, Long> nanosByThread) {
        static CpuTimes now() {
            ThreadMXBean threads = ManagementFactory.getThreadMXBean();
            Map<Long, Long> nanosByThread = new HashMap<>();
            for (long id : threads.getAllThreadIds()) {
                nanosByThread.put(id, threads.getThreadCpuTime(id));
            }
            return new CpuTimes(
                    ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class)
                            .getProcessCpuTime(),
                    nanosByThread);
        }

        long duckDbNanosSince(CpuTimes earlier, Set<Long> callers) {
            return processNanos
                    - earlier.processNanos
                    - nanosByThread.entrySet().stream()
                            .filter(thread -> !callers.contains(thread.getKey()))
                            .mapToLong(thread -> Math.max(
                                    0, thread.getValue() - earlier.nanosByThread.getOrDefault(thread.getKey(), 0L)))
                            .sum();
        }
    }

    private final boolean countsCallers;
    private Set<Long> lastCallers = Set.of();
    private long lastCalls;
    private long ticks;
    private @Nullable CpuTimes start;

    /** @param countsCallers whether the Java threads inside DuckDB count, or only DuckDB's own threads */
    StallDetector(boolean countsCallers) {
        this.countsCallers = countsCallers;
    }

    /**
     * Returns how long DuckDB has been seen to do nothing.
     *
     * @param callers the ids of the threads that are inside DuckDB, other than those that wait for rows
     * @param calls how many calls into DuckDB have begun or ended so far
     */
    Duration tick(Set<Long> callers, long calls) {
        if (callers.isEmpty() || !callers.equals(lastCallers) || calls != lastCalls) {
            lastCallers = callers;
            lastCalls = calls;
            return restart();
        }
        ticks++;
        if (start == null) {
            if (ticks == TICKS_BEFORE_MEASURING) {
                start = CpuTimes.now();
                ticks = 0;
            }
            return Duration.ZERO;
        }
        Duration idle = TICK.multipliedBy(ticks);
        double pollingNanos = idle.toNanos() * POLLING_SHARE * (callers.size() + 1);
        long usedNanos = CpuTimes.now().duckDbNanosSince(start, countsCallers ? callers : Set.of());
        return usedNanos > CLOCK_ERROR_NANOS + pollingNanos ? restart() : idle;
    }

    private Duration restart() {
        start = null;
        ticks = 0;
        return Duration.ZERO;
    }
}
