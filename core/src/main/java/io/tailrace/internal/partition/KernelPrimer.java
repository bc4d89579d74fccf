package io.tailrace.internal.partition;

import io.tailrace.internal.column.RawMemory;
import io.tailrace.internal.gather.RowGather;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.arrow.memory.util.MemoryUtil;

/**
 * Gets the commonest loops over rows compiled while the first node is still starting. Each takes the optimising compiler
 * a few milliseconds, and is then several times as fast. Left to become hot with the first query, they queue for seconds
 * behind the much larger methods that become hot with them.
 */
public final class KernelPrimer {
    private static final int ROWS = 96;
    private static final int LANES = 8;

    /** Calls must keep coming until a method's turn, or the compiler drops it from its queue. */
    private static final int ROUNDS = 60;

    private static final int CALLS_PER_ROUND = 250;
    private static final long PAUSE_NANOS = 2_000_000;
    private static final AtomicBoolean STARTED = new AtomicBoolean();

    private KernelPrimer() {}

    /** Returns at once. Only the first call in a JVM does anything, on a thread that ends within moments. */
    public static void startOnce() {
        if (STARTED.compareAndSet(false, true)) {
            Thread thread = new Thread(KernelPrimer::prime, "tailrace-primer");
            thread.setDaemon(true);
            thread.start();
        }
    }

    private static void prime() {
        int[] rows = IntStream.range(0, ROWS).toArray();
        int[] lanes = new int[ROWS];
        RowsByLane queue = new RowsByLane(LANES);
        long source = MemoryUtil.allocateMemory(2L * Long.BYTES * ROWS);
        long target = source + Long.BYTES * ROWS;
        try {
            for (int row = 0; row < ROWS; row++) {
                MemoryUtil.putLong(source + (long) Long.BYTES * row, row * 0x9E3779B97F4A7C15L);
            }
            for (int call = 1; call <= ROUNDS * CALLS_PER_ROUND; call++) {
                // Counts of every remainder, or the compiled loops would be discarded at their first odd one.
                int count = ROWS - call % 8;
                HashRouter.routeIntegers(source, call % 4 == 0 ? Integer.BYTES : Long.BYTES, count, LANES, lanes);
                queue.fill(lanes, null, 0, count);
                while (queue.size() > 0) {
                    int lane = queue.remove();
                    queue.consume(lane, queue.remaining(lane));
                    queue.requeue(lane);
                }
                RawMemory.touch(source, 2L * Long.BYTES * ROWS);
                RowGather.prime(source, rows, count, target);
                if (call % CALLS_PER_ROUND == 0) {
                    LockSupport.parkNanos(PAUSE_NANOS);
                }
            }
        } finally {
            MemoryUtil.freeMemory(source);
        }
    }
}
