package io.tailrace.internal.send;

import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.transport.MemberRoute;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.StreamId;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Address;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One sender's frames for one receiver, and the credit for sending them. Not thread-safe.
 *
 * <pre>opened --first credit--&gt; sending --last frame--&gt; ended --stop--&gt; over       (a stop may come at any time)</pre>
 */
public final class SendStream {
    /** A frame that waits for credit. Its charge is the memory that it will retain at the receiver. */
    record Pending(SharedBlock shared, int lane, int charge, boolean urgent) {}

    final StreamId id;
    final Address address;
    final MemberRoute route;

    private final ArrayDeque<Pending> queue = new ArrayDeque<>(4);

    private boolean credited;
    private long creditPosition;
    private long position;
    private long permits;
    private long permitsUsed;
    private int largestFrameBytes;

    /** Whether the receiver has been asked to make room for the first frame in the queue. */
    private boolean demanded;

    /** The position that was asked for on behalf of a block that has no stream yet, or zero. */
    private long askedPosition;

    private long frames;
    private long rows;
    private boolean ended;
    private boolean over;

    SendStream(StreamId id, Address address, MemberRoute route, int frameBytes) {
        this.id = id;
        this.address = address;
        this.route = route;
        largestFrameBytes = frameBytes;
    }

    void add(Pending queued) {
        queue.add(queued);
    }

    void credit(Message.Credit credit) {
        credited = true;
        creditPosition = Math.max(creditPosition, credit.position());
        permits = Math.max(permits, credit.permits());
        largestFrameBytes = Math.max(largestFrameBytes, credit.largestFrameBytes());
    }

    /** Removes the next frame and spends its credit. If there is too little, it asks for more and returns null. */
    @Nullable
    Pending next(DeferredActions deferred) {
        Pending first = queue.peek();
        if (first == null || !credited) {
            return null;
        }
        boolean oversized = isOversized(first);
        if (oversized ? permitsUsed == permits : position + first.charge() > creditPosition) {
            if (!demanded) {
                demanded = true;
                route.post(
                        oversized
                                ? new Message.Demand(id, position, first.charge())
                                : new Message.Demand(id, position + first.charge(), 0),
                        deferred);
            }
            return null;
        }
        permitsUsed += oversized ? 1 : 0;
        position += oversized ? 0 : first.charge();
        demanded = false;
        frames++;
        rows += first.shared().rows;
        return queue.remove();
    }

    /** Whether a frame may be queued here without waiting for credit. An oversized one has to wait for its permit. */
    boolean hasRoomFor(Pending frame) {
        return credited && queue.isEmpty() && (isOversized(frame) || position + frame.charge() <= creditPosition);
    }

    /** Asks for credit for a frame that goes to whichever stream has it first. */
    void askFor(Pending frame, DeferredActions deferred) {
        if (credited && queue.isEmpty() && askedPosition == 0) {
            askedPosition = position + frame.charge();
            route.post(new Message.Demand(id, askedPosition, 0), deferred);
        }
    }

    /**
     * Once {@link #askFor} has been answered, gives back what is left of the credit, which other senders may be waiting
     * for. A grant of more than was asked is this stream's own window, and is kept.
     */
    void releaseUnused(DeferredActions deferred) {
        if (askedPosition > 0 && creditPosition >= askedPosition && queue.isEmpty()) {
            if (creditPosition == askedPosition && position < creditPosition && !ended && !over) {
                route.post(new Message.Release(id, (int) (creditPosition - position)), deferred);
                position = creditPosition;
            }
            askedPosition = 0;
        }
    }

    boolean isOversized(Pending queued) {
        return Math.max(queued.charge(), queued.shared().rawBytes) > largestFrameBytes;
    }

    /** An end waits for the first credit too, so that it cannot come before its receiver exists. */
    boolean canEnd() {
        return credited && queue.isEmpty() && !ended && !over;
    }

    void end(Statistics statistics, DeferredActions deferred) {
        ended = true;
        route.postInOrder(new Message.End(id, frames, statistics), () -> {}, deferred);
    }

    /** Removes a lane's frames, but for one that the receiver may have set room aside for: only its arrival frees that. */
    List<Pending> removeLane(int lane) {
        Pending kept = demanded ? queue.remove() : null;
        List<Pending> removed =
                queue.stream().filter(queued -> queued.lane() == lane).toList();
        queue.removeIf(queued -> queued.lane() == lane);
        if (kept != null) {
            queue.addFirst(kept);
        }
        return removed;
    }

    /** Ends the stream at once, and returns the frames that never left. */
    List<Pending> stop() {
        over = true;
        List<Pending> removed = new ArrayList<>(queue);
        queue.clear();
        return removed;
    }

    boolean isCredited() {
        return credited;
    }

    boolean isOver() {
        return over;
    }

    boolean hasQueued() {
        return !queue.isEmpty();
    }

    /** The rows that have left. */
    long rows() {
        return rows;
    }

    int largestFrameBytes() {
        return largestFrameBytes;
    }

    String describe() {
        return "receiver " + id.receiver() + " on " + address;
    }
}
