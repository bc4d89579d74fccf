package io.tailrace.internal.send;

import io.tailrace.internal.concurrent.DeferredActions;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * The bytes that a sender has staged, queued or in flight, and the writers that wait for room. Only a row too large for
 * half the limit may overdraw it, and nothing follows until the overdraft is repaid. Not thread-safe.
 */
final class SenderBudget {
    private record BlockedWriter(long bytes, CompletableFuture<Void> future) {}

    private long limitBytes;
    private final List<BlockedWriter> waiters = new ArrayList<>();

    private long usedBytes;
    private int framesInFlight;

    SenderBudget(long limitBytes) {
        this.limitBytes = limitBytes;
    }

    void raiseLimit(long bytes, DeferredActions deferred) {
        limitBytes = Math.max(limitBytes, bytes);
        give(0, deferred);
    }

    boolean tryTake(long bytes) {
        boolean fits = fits(bytes);
        if (fits) {
            usedBytes += bytes;
        }
        return fits;
    }

    private boolean fits(long bytes) {
        return usedBytes + (bytes > limitBytes / 2 ? 0 : bytes) <= limitBytes;
    }

    /** Gives bytes back or, if {@code bytes} is negative, takes them whatever the limit. */
    void give(long bytes, DeferredActions deferred) {
        usedBytes -= bytes;
        for (int i = waiters.size() - 1; i >= 0; i--) {
            if (isWorthWaking(waiters.get(i).bytes())) {
                deferred.wake(waiters.remove(i).future());
            }
        }
    }

    /** While acknowledgements are on their way, a writer sleeps until there is room for more than one block. */
    private boolean isWorthWaking(long bytes) {
        return fits(bytes) && (framesInFlight == 0 || limitBytes - usedBytes >= limitBytes / 8);
    }

    void frameLeft() {
        framesInFlight++;
    }

    /** Follow it with {@link #give}. */
    void frameSettled() {
        framesInFlight--;
    }

    CompletableFuture<Void> roomFor(long bytes) {
        if (isWorthWaking(bytes)) {
            return CompletableFuture.completedFuture(null);
        }
        BlockedWriter waiter = new BlockedWriter(bytes, new CompletableFuture<>());
        waiters.add(waiter);
        return waiter.future();
    }

    boolean isAwaited() {
        return !waiters.isEmpty();
    }

    void wakeAll(DeferredActions deferred) {
        waiters.forEach(waiter -> deferred.wake(waiter.future()));
        waiters.clear();
    }
}
