package io.tailrace.internal.transport;

import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.MessageEnvelope;
import io.tailrace.internal.wire.WireException;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A link's messages, from when they are posted until they are acknowledged. Not thread-safe.
 *
 * <pre>
 * control ----------------+
 * exchange 1's rows --+   +--> numbered --> written --> acknowledged
 * exchange 2's rows --+---+       ^------------+  after a broken connection
 * </pre>
 *
 * A message gets its number only when it is about to be written. So control goes first and exchanges take turns,
 * however much one of them has queued.
 */
final class RetransmitQueue {
    private record Flow(Digest query, long exchange) {}

    private static final class Entry {
        final Runnable settled;

        @Nullable
        MessageEnvelope envelope;

        LinkLoadEstimator.@Nullable SendMark mark;
        long sequence;

        Entry(MessageEnvelope envelope, Runnable settled) {
            this.envelope = envelope;
            this.settled = settled;
        }
    }

    private final LinkLoadEstimator estimator;
    private final ArrayDeque<Entry> control = new ArrayDeque<>();
    private final Map<Flow, ArrayDeque<Entry>> flows = new LinkedHashMap<>();
    private final ArrayDeque<Entry> written = new ArrayDeque<>();
    private final ArrayDeque<Entry> toRewrite = new ArrayDeque<>();

    private long numbered;
    private long acknowledged;

    RetransmitQueue(LinkLoadEstimator estimator) {
        this.estimator = estimator;
    }

    void addControl(MessageEnvelope envelope) {
        control.add(new Entry(envelope, () -> {}));
    }

    void addInOrder(MessageEnvelope envelope, long exchange, Runnable settled) {
        Entry entry = new Entry(envelope, settled);
        if (envelope.message() instanceof Message.Data data) {
            estimator.posted(data.block().bytes());
        }
        flows.computeIfAbsent(new Flow(envelope.query(), exchange), flow -> new ArrayDeque<>())
                .add(entry);
    }

    /** The next frame to write, with a reference of its own to its block. */
    Frame.@Nullable Numbered next() {
        Entry entry = toRewrite.poll();
        if (entry == null) {
            entry = control.isEmpty() ? nextInTurn() : control.poll();
            if (entry == null) {
                return null;
            }
            entry.sequence = ++numbered;
        }
        written.add(entry);
        MessageEnvelope envelope = entry.envelope;
        if (envelope != null && envelope.message() instanceof Message.Data data) {
            entry.mark = entry.mark == null ? estimator.written() : entry.mark;
            Message shared = new Message.Data(data.label(), data.block().share());
            envelope = new MessageEnvelope(envelope.query(), envelope.from(), shared);
        }
        return new Frame.Numbered(entry.sequence, envelope);
    }

    private @Nullable Entry nextInTurn() {
        if (flows.isEmpty()) {
            return null;
        }
        Iterator<Map.Entry<Flow, ArrayDeque<Entry>>> turns = flows.entrySet().iterator();
        Map.Entry<Flow, ArrayDeque<Entry>> turn = turns.next();
        Flow flow = turn.getKey();
        ArrayDeque<Entry> queue = turn.getValue();
        turns.remove();
        Entry entry = queue.poll();
        if (!queue.isEmpty()) {
            flows.put(flow, queue);
        }
        return entry;
    }

    /** Frees everything up to this number, and returns whether any of it was still unacknowledged. */
    boolean acknowledge(long sequence, DeferredActions deferred) {
        if (sequence > numbered) {
            throw WireException.damaged("it acknowledged a frame that was never sent");
        }
        boolean news = sequence > acknowledged;
        while (acknowledged < sequence) {
            Entry entry = written.isEmpty() ? toRewrite.remove() : written.remove();
            acknowledged = entry.sequence;
            if (entry.envelope != null && entry.envelope.message() instanceof Message.Data data) {
                estimator.acknowledged(
                        Objects.requireNonNull(entry.mark), data.block().bytes());
            }
            settle(entry, deferred);
        }
        return news;
    }

    /** What was written on a connection that broke must be written again. */
    void rewind() {
        while (!written.isEmpty()) {
            toRewrite.addFirst(written.removeLast());
        }
    }

    /** Frees a query's rows at once, even if the peer is silent. Its control messages still go. */
    void withdrawRows(Digest query, DeferredActions deferred) {
        withdraw(envelope -> envelope.query().equals(query) && isInOrder(envelope.message()), deferred);
        flows.keySet().removeIf(flow -> flow.query().equals(query));
    }

    /** An end must go with the data before it, or the receiver would see a stream with frames missing. */
    private static boolean isInOrder(Message message) {
        return message instanceof Message.Data || message instanceof Message.End;
    }

    void clear(DeferredActions deferred) {
        withdraw(envelope -> true, deferred);
        control.clear();
        flows.clear();
        written.clear();
        toRewrite.clear();
    }

    private void withdraw(Predicate<MessageEnvelope> which, DeferredActions deferred) {
        withdraw(written, which, deferred);
        withdraw(toRewrite, which, deferred);
        flows.values().forEach(queue -> withdraw(queue, which, deferred));
    }

    private void withdraw(Iterable<Entry> entries, Predicate<MessageEnvelope> which, DeferredActions deferred) {
        for (Entry entry : entries) {
            if (entry.envelope != null && which.test(entry.envelope)) {
                settle(entry, deferred);
            }
        }
    }

    private void settle(Entry entry, DeferredActions deferred) {
        if (entry.envelope != null && entry.envelope.message() instanceof Message.Data data) {
            estimator.settled(data.block().bytes());
            data.discard();
            deferred.then(entry.settled);
        }
        entry.envelope = null;
    }

    /** The messages that credit does not bound, with the few rows among those written. */
    int unacknowledged() {
        return control.size() + written.size() + toRewrite.size();
    }

    boolean hasUnwritten() {
        return !toRewrite.isEmpty() || !control.isEmpty() || !flows.isEmpty();
    }

    boolean isEmpty() {
        return written.isEmpty() && !hasUnwritten();
    }
}
