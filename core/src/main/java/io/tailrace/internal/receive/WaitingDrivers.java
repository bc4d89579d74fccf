package io.tailrace.internal.receive;

import io.tailrace.internal.concurrent.Clock;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.QueryContext;
import io.tailrace.internal.meter.JfrEvents;
import io.tailrace.internal.meter.LiveCounters;
import io.tailrace.profile.Counter;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The drivers that wait on one receiver's lanes, and the rule for when to wake them. Not thread-safe. */
final class WaitingDrivers {
    /** How long a driver's wake-up is delayed, so that it finds several small batches. */
    static final long WAKE_DELAY_NANOS = 2_000_000;

    private static final int WAKE_BLOCKS = 16;
    private static final int WAKE_BYTES = 32 << 10;

    private record Waiter(int driver, long sinceNanos, CompletableFuture<Void> future) {}

    private final Clock clock;
    private final String query;
    private final String receiver;
    private final List<LiveCounters> drivers;
    private final int wakeRows;
    private final Map<Lane, ArrayDeque<Waiter>> byLane = new LinkedHashMap<>();

    WaitingDrivers(QueryContext context, String receiver, List<LiveCounters> drivers, int batchRows) {
        clock = context.clock();
        query = context.id();
        this.receiver = receiver;
        this.drivers = drivers;
        wakeRows = Math.max(1, batchRows / 2);
    }

    /** A driver that asks again before it is woken gets the same future. */
    CompletableFuture<Void> await(Lane lane, int driver) {
        ArrayDeque<Waiter> waiters = byLane.computeIfAbsent(lane, key -> new ArrayDeque<>(2));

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
        return lane.queue.size() >= WAKE_BLOCKS || lane.queuedRows >= wakeRows || lane.queuedBytes >= WAKE_BYTES;
    }

    boolean isAwaited(Lane lane) {
        return byLane.containsKey(lane);
    }

    boolean isEmpty() {
        return byLane.isEmpty();
    }

    void wakeOne(Lane lane, DeferredActions deferred) {
        ArrayDeque<Waiter> waiters = byLane.get(lane);
        if (waiters != null) {
            wake(waiters.remove(), deferred);
            if (waiters.isEmpty()) {
                byLane.remove(lane);
            }
        }
    }

    void wakeAll(Lane lane, DeferredActions deferred) {
        ArrayDeque<Waiter> waiters = byLane.remove(lane);
        if (waiters != null) {
            waiters.forEach(waiter -> wake(waiter, deferred));
        }
    }

    /** Wakes the drivers whose lanes have a block. */
    void wakeReadable(DeferredActions deferred) {
        byLane.keySet().stream().filter(Lane::hasNext).toList().forEach(lane -> wakeAll(lane, deferred));
    }

    private void wake(Waiter waiter, DeferredActions deferred) {
        LiveCounters counters = drivers.get(waiter.driver());
        counters.add(Counter.WAKE_UPS, 1);
        long nanos = clock.nanoTime() - waiter.sinceNanos();
        counters.add(Counter.WAIT_NANOS, nanos);
        JfrEvents.waited(query, receiver, nanos);
        deferred.wake(waiter.future());
    }
}
