package io.tailrace.internal.send;

import io.tailrace.internal.transport.Afterwards;
import io.tailrace.internal.transport.Route;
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
public final class Stream {
    /** A frame that waits for credit. Its charge is the memory that it will retain at the receiver. */
    record Queued(Parcel parcel, int lane, int charge, boolean urgent) {}

    final StreamId id;
    final Address address;
    final Route route;

    private final ArrayDeque<Queued> queue = new ArrayDeque<>(4);

    private boolean credited;
    private long creditPosition;
    private long position;
    private long permits;
    private long permitsUsed;
    private int largestFrameBytes;

    /** Whether the receiver has been asked to make room for the first frame in the queue. */
    private boolean demanded;

    private long frames;
    private long rows;
    private boolean ended;
    private boolean over;

    Stream(StreamId id, Address address, Route route, int frameBytes) {
        this.id = id;
        this.address = address;
        this.route = route;
        largestFrameBytes = frameBytes;
    }

    void add(Queued queued) {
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
    Queued next(Afterwards afterwards) {
        Queued first = queue.peek();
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
                        afterwards);
            }
            return null;
        }
        permitsUsed += oversized ? 1 : 0;
        position += oversized ? 0 : first.charge();
        demanded = false;
        frames++;
        rows += first.parcel().rows;
        return queue.remove();
    }

    boolean isOversized(Queued queued) {
        return Math.max(queued.charge(), queued.parcel().rawBytes) > largestFrameBytes;
    }

    /** An end waits for the first credit too, so that it cannot come before its receiver exists. */
    boolean canEnd() {
        return credited && queue.isEmpty() && !ended && !over;
    }

    void end(Statistics statistics, Afterwards afterwards) {
        ended = true;
        route.postInOrder(new Message.End(id, frames, statistics), () -> {}, afterwards);
    }

    /** Removes a lane's frames, but for one that the receiver may have set room aside for: only its arrival frees that. */
    List<Queued> removeLane(int lane) {
        Queued kept = demanded ? queue.remove() : null;
        List<Queued> removed =
                queue.stream().filter(queued -> queued.lane() == lane).toList();
        queue.removeIf(queued -> queued.lane() == lane);
        if (kept != null) {
            queue.addFirst(kept);
        }
        return removed;
    }

    /** Ends the stream at once, and returns the frames that never left. */
    List<Queued> stop() {
        over = true;
        List<Queued> removed = new ArrayList<>(queue);
        queue.clear();
        return removed;
    }

    boolean isCredited() {
        return credited;
    }

    boolean isOver() {
        return over;
    }

    boolean isHeldUp() {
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
