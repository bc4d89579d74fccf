package io.tailrace.simulation;

import io.tailrace.internal.concurrent.Clock;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** Simulated time. Everything runs on the caller's thread, in an order that depends on the seed alone. */
public final class EventSimulator {
    public static final long MICROSECOND = 1_000;
    public static final long MILLISECOND = 1_000_000;
    public static final long SECOND = 1_000_000_000;

    private static final class Event {
        long nanos;
        long number;
        Runnable task;
    }

    public final Random random;

    private final PriorityQueue<Event> events = new PriorityQueue<>(
            Comparator.<Event>comparingLong(event -> event.nanos).thenComparingLong(event -> event.number));

    private Runnable invariant = () -> {};
    private long nowNanos;
    private long scheduled;

    public EventSimulator(Random random) {
        this.random = random;
    }

    public long now() {
        return nowNanos;
    }

    /** How many events there have been, which tells two runs apart. */
    public long steps() {
        return scheduled;
    }

    /** Runs after every step. */
    public void always(Runnable check) {
        invariant = check;
    }

    public Clock.Timer after(long delayNanos, Runnable task) {
        Event event = new Event();
        event.nanos = nowNanos + delayNanos;
        event.number = scheduled++;
        event.task = task;
        events.add(event);
        return () -> event.task = () -> {};
    }

    /** A delay up to the bound, most often far below it. */
    public long jitter(long boundNanos) {
        return random.nextLong(1 + (boundNanos >> random.nextInt(8)));
    }

    /** Returns whether the condition came to hold within the limit. */
    public boolean runUntil(BooleanSupplier condition, long limitNanos) {
        long end = nowNanos + limitNanos;
        while (!condition.getAsBoolean()) {
            if (events.isEmpty() || events.element().nanos > end) {
                nowNanos = Math.max(nowNanos, end);
                return false;
            }
            Event event = events.remove();
            nowNanos = event.nanos;
            event.task.run();
            invariant.run();
        }
        return true;
    }

    /** One node's view of this time. */
    public Clock newClock() {
        return new NodeClock();
    }

    private final class NodeClock implements Clock {
        private final List<Runnable> offloaded = new ArrayList<>();
        private boolean closed;

        @Override
        public long nanoTime() {
            return nowNanos;
        }

        @Override
        public Timer schedule(Runnable task, long delayNanos) {
            return after(delayNanos, () -> {
                if (!closed) {
                    task.run();
                }
            });
        }

        @Override
        public void offload(Runnable task) {
            if (!closed) {
                offloaded.add(task);
                schedule(
                        () -> offloaded.remove(random.nextInt(offloaded.size())).run(), jitter(MILLISECOND));
            }
        }

        @Override
        public void await(CompletableFuture<?> future, long limitNanos) {
            runUntil(future::isDone, limitNanos);
        }

        @Override
        public void close() {
            closed = true;
            offloaded.forEach(Runnable::run);
            offloaded.clear();
        }
    }
}
