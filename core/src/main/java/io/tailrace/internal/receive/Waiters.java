package io.tailrace.internal.receive;

import io.tailrace.internal.meter.Tally;
import io.tailrace.internal.transport.Afterwards;
import io.tailrace.internal.transport.Clock;
import io.tailrace.profile.Counter;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The drivers that wait on one receiver's lanes, and the rule for when to wake them. Not thread-safe. */
final class Waiters {
    /** How long a driver's wake-up is delayed, so that it finds several small batches. */
    static final long PATIENCE_NANOS = 2_000_000;

    private static final int ENOUGH_BLOCKS = 16;
    private static final int ENOUGH_BYTES = 32 << 10;

    private record Waiter(int driver, long sinceNanos, CompletableFuture<Void> future) {}

    private final Clock clock;
    private final List<Tally> drivers;
    private final int enoughRows;
    private final Map<Lane, ArrayDeque<Waiter>> byLane = new LinkedHashMap<>();

    Waiters(Clock clock, List<Tally> drivers, int batchRows) {
        this.clock = clock;
        this.drivers = drivers;
        enoughRows = Math.max(1, batchRows / 2);
    }

    /** A driver that asks again before it is woken gets the same future. */
    CompletableFuture<Void> await(Lane lane, int driver) {
        ArrayDeque<Waiter> waiters = byLane.computeIfAbsent(lane, key -> new ArrayDeque<>(2));
        waiters.removeIf(waiter -> waiter.future().isDone());
        for (Waiter waiter : waiters) {
            if (waiter.driver() == driver) {
                return waiter.future();
            }
        }
        Waiter waiter = new Waiter(driver, clock.nanoTime(), new CompletableFuture<>());
        waiters.add(waiter);
        return waiter.future();
    }

    boolean isWorthWaking(Lane lane) {
        return lane.queue.size() >= ENOUGH_BLOCKS || lane.queuedRows >= enoughRows || lane.queuedBytes >= ENOUGH_BYTES;
    }

    boolean isAwaited(Lane lane) {
        return byLane.containsKey(lane);
    }

    boolean isEmpty() {
        return byLane.isEmpty();
    }

    void wakeOne(Lane lane, Afterwards afterwards) {
        ArrayDeque<Waiter> waiters = byLane.get(lane);
        if (waiters != null) {
            wake(waiters.remove(), afterwards);
            if (waiters.isEmpty()) {
                byLane.remove(lane);
            }
        }
    }

    void wakeAll(Lane lane, Afterwards afterwards) {
        ArrayDeque<Waiter> waiters = byLane.remove(lane);
        if (waiters != null) {
            waiters.forEach(waiter -> wake(waiter, afterwards));
        }
    }

    /** Wakes the drivers whose lanes have a block. */
    void wakeFed(Afterwards afterwards) {
        byLane.keySet().stream().filter(Lane::hasNext).toList().forEach(lane -> wakeAll(lane, afterwards));
    }

    private void wake(Waiter waiter, Afterwards afterwards) {
        Tally tally = drivers.get(waiter.driver());
        tally.add(Counter.WAKE_UPS, 1);
        tally.add(Counter.WAIT_NANOS, clock.nanoTime() - waiter.sinceNanos());
        afterwards.wake(waiter.future());
    }
}
