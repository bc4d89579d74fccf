package io.tailrace.internal.transport;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.wire.Message;
import java.util.ArrayDeque;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Pass-through: a member's route to itself. Whichever thread flushes first delivers everything that is queued, replies
 * included, so that order is kept with no recursion and no thread of its own.
 */
public final class LocalRoute implements MemberRoute {
    private record Posted(Message message, Runnable settled) {}

    private final Consumer<Message> destination;

    @GuardedBy("this")
    private final ArrayDeque<Posted> queue = new ArrayDeque<>();

    @GuardedBy("this")
    private boolean delivering;

    /** The destination takes ownership of each message, and does not throw. */
    public LocalRoute(Consumer<Message> destination) {
        this.destination = destination;
    }

    @Override
    public void post(Message message, DeferredActions deferred) {
        add(new Posted(message, () -> {}), deferred);
    }

    @Override
    public void postInOrder(Message.ToReceiver message, Runnable settled, DeferredActions deferred) {
        add(new Posted(message, settled), deferred);
    }

    private synchronized void add(Posted posted, DeferredActions deferred) {
        queue.add(posted);
        deferred.flush(this);
    }

    @Override
    public void flush() {
        for (Posted posted = next(true); posted != null; posted = next(false)) {
            destination.accept(posted.message());
            posted.settled().run();
        }
    }

    private synchronized @Nullable Posted next(boolean first) {
        if (first && delivering) {
            return null;
        }
        Posted posted = queue.poll();
        delivering = posted != null;
        return posted;
    }

    @Override
    public boolean isLocal() {
        return true;
    }

    @Override
    public LinkLoad load() {
        return LinkLoad.KEEPING_UP;
    }
}
