package io.tailrace.internal.send;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.internal.concurrent.Clock;
import io.tailrace.internal.concurrent.DeferredActions;
import java.util.ArrayList;
import java.util.List;

/**
 * Like TCP's cork: while a writer emits blocks in quick succession, it puts off flushing their routes, so that several
 * share a frame, a system call, an acknowledgement and a wake-up at the other end. A block after a pause goes at once.
 * Thread-safe.
 */
final class Cork {
    /** Waking a thread costs about as much as copying a block, so this is as much as may still be in the caches. */
    private static final long MAX_BYTES = 1536 << 10;

    private static final long MAX_DELAY_NANOS = 2_000_000;

    private final Clock clock;
    private final long delayNanos;
    private final FlushTimer timer;

    @GuardedBy("this")
    private final List<DeferredActions> held = new ArrayList<>();

    @GuardedBy("this")
    private long heldBytes;

    @GuardedBy("this")
    private long lastBlockNanos;

    Cork(Clock clock, long flushDelayNanos) {
        this.clock = clock;
        delayNanos = Math.min(flushDelayNanos, MAX_DELAY_NANOS);
        timer = new FlushTimer(clock, this::timerFired);
        lastBlockNanos = clock.nanoTime() - delayNanos;
    }

    /**
     * Takes over the actions that sending a block has caused.
     *
     * @param budgetBytes the writer's share of its sender's memory, of which held blocks must stay a small part
     * @param due gets the actions that must run now
     */
    synchronized void add(DeferredActions sent, int bytes, long budgetBytes, DeferredActions due) {
        long now = clock.nanoTime();
        boolean afterPause = now - lastBlockNanos >= delayNanos / 2;
        lastBlockNanos = now;
        held.add(sent);
        heldBytes += bytes;
        // The next block would be about as large as this one.
        if (afterPause || heldBytes + bytes > Math.min(MAX_BYTES, budgetBytes / 8)) {
            release(due);
        } else if (held.size() == 1) {
            timer.moveTo(now + delayNanos);
            timer.arm();
        }
    }

    synchronized void release(DeferredActions due) {
        for (DeferredActions sent : held) {
            due.then(sent::run);
        }
        held.clear();
        heldBytes = 0;
    }

    private synchronized void timerFired() {
        if (!held.isEmpty()) {
            DeferredActions due = new DeferredActions();
            release(due);
            clock.offload(due::run);
        }
    }
}
