package io.tailrace.internal.send;

import io.tailrace.internal.concurrent.Clock;
import java.util.concurrent.atomic.AtomicBoolean;

/** A timer whose deadline is moved on every write, at the cost of a store. Thread-safe. */
final class FlushTimer {
    private final Clock clock;
    private final Runnable task;
    private final AtomicBoolean scheduled = new AtomicBoolean();

    private volatile long dueNanos;

    /** The task runs on the clock's timer thread, and must be brief. */
    FlushTimer(Clock clock, Runnable task) {
        this.clock = clock;
        this.task = task;
    }

    void moveTo(long nanos) {
        dueNanos = nanos;
    }

    boolean isDue() {
        return dueNanos - clock.nanoTime() <= 0;
    }

    /** The task will run once more, no sooner than the deadline as it stands by then. */
    void arm() {
        if (!scheduled.get() && scheduled.compareAndSet(false, true)) {
            schedule();
        }
    }

    private void schedule() {
        clock.schedule(this::fire, Math.max(0, dueNanos - clock.nanoTime()));
    }

    private void fire() {
        if (isDue()) {
            scheduled.set(false);
            task.run();
        } else {
            schedule();
        }
    }
}
