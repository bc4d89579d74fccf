package io.tailrace.bench.harness;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

/** One timed stretch of work, and what was delivered in it. Thread-safe. */
public final class Round {
    private static final OperatingSystemMXBean SYSTEM =
            ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

    private final boolean thorough;
    private final List<RowChecksum> tallies = new ArrayList<>();
    private final LongStream.Builder operationNanos = LongStream.builder();
    private int passes;
    private boolean open;
    private long otherCpuNanos;
    private long startNanos;
    private long startCpuNanos;
    private long nanos;
    private long cpuNanos;

    public Round(int passes, boolean thorough) {
        this.passes = passes;
        this.thorough = thorough;
    }

    /** A round that grants one pass after another until {@link #cutOff}. Its system must use {@link #hasPass}. */
    static Round openEnded() {
        Round round = new Round(0, false);
        round.open = true;
        return round;
    }

    public static long processCpuNanos() {
        return SYSTEM.getProcessCpuTime();
    }

    /** How many times to move the input. */
    public synchronized int passes() {
        return passes;
    }

    /** Whether to make this pass, counted from 0. Every sender gets the same answer. */
    public synchronized boolean hasPass(int pass) {
        if (open) {
            passes = Math.max(passes, pass + 1);
        }
        return pass < passes;
    }

    /** Grants no more passes, and measures what has arrived so far. The round must still end and be verified. */
    synchronized Measurement cutOff(double bytesPerRow) {
        open = false;
        long rows = tallies.stream().mapToLong(RowChecksum::rows).sum();
        stopClock();
        return new Measurement(new InputSize(rows, (long) (rows * bytesPerRow)), nanos / 1e9, cpuNanos / 1e9, 0, 0);
    }

    /** Counts the work of another process. */
    public synchronized void addCpuNanos(long spent) {
        otherCpuNanos += spent;
    }

    /** Whether this is the untimed round in which every value is checked. */
    public boolean isThorough() {
        return thorough;
    }

    /** A checksum for one consumer. */
    public synchronized RowChecksum newTally() {
        RowChecksum tally = new RowChecksum(thorough);
        tallies.add(tally);
        return tally;
    }

    /** Records how long one operation took, in a case about latency. */
    public synchronized void recordOperation(long nanos) {
        operationNanos.add(nanos);
    }

    /** The harness calls this before the round. A system may call it again, to leave out the deployment of its job. */
    public synchronized void startClock() {
        startCpuNanos = processCpuNanos();
        startNanos = System.nanoTime();
    }

    /** A system may call this when its last row has arrived. If it does not, the harness does after the round. */
    public synchronized void stopClock() {
        if (nanos == 0) {
            nanos = System.nanoTime() - startNanos;
            cpuNanos = processCpuNanos() - startCpuNanos;
        }
    }

    /** Throws unless the tallies add up to {@code onePass} for every pass. */
    synchronized Measurement verify(RowChecksum onePass, long bytesPerPass) {
        long rows = tallies.stream().mapToLong(RowChecksum::rows).sum();
        long checksum = tallies.stream().mapToLong(RowChecksum::checksum).sum();
        if (rows != passes * onePass.rows()) {
            throw new IllegalStateException(rows + " rows arrived, not " + passes * onePass.rows() + ".");
        }
        if (checksum != passes * onePass.checksum()) {
            throw new IllegalStateException("The rows that arrived do not have the checksum of those that were sent.");
        }
        long[] sorted = operationNanos.build().sorted().toArray();
        return new Measurement(
                new InputSize(rows, passes * bytesPerPass),
                nanos / 1e9,
                (cpuNanos + otherCpuNanos) / 1e9,
                micros(sorted, 0.5),
                micros(sorted, 0.99));
    }

    private static double micros(long[] sortedNanos, double quantile) {
        return sortedNanos.length == 0 ? 0 : sortedNanos[(int) (sortedNanos.length * quantile)] / 1e3;
    }
}
