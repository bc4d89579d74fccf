package io.tailrace.internal.transport;

import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Envelope;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.Message;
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
final class Backlog {
    private record Flow(Digest query, long exchange) {}

    private static final class Entry {
        final Runnable settled;

        @Nullable
        Envelope envelope;

        LinkGauge.@Nullable Departure departure;
        long sequence;

        Entry(Envelope envelope, Runnable settled) {
            this.envelope = envelope;
            this.settled = settled;
        }
    }

    private final LinkGauge gauge;
    private final ArrayDeque<Entry> control = new ArrayDeque<>();
    private final Map<Flow, ArrayDeque<Entry>> flows = new LinkedHashMap<>();
    private final ArrayDeque<Entry> written = new ArrayDeque<>();
    private final ArrayDeque<Entry> toRewrite = new ArrayDeque<>();

    private long numbered;
    private long acknowledged;

    Backlog(LinkGauge gauge) {
        this.gauge = gauge;
    }

    void addControl(Envelope envelope) {
        control.add(new Entry(envelope, () -> {}));
    }

    void addInOrder(Envelope envelope, long exchange, Runnable settled) {
        Entry entry = new Entry(envelope, settled);
        if (envelope.message() instanceof Message.Data) {
            entry.departure = gauge.posted();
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
        Envelope envelope = entry.envelope;
        if (envelope != null && envelope.message() instanceof Message.Data data) {
            Message shared = new Message.Data(data.label(), data.block().share());
            envelope = new Envelope(envelope.query(), envelope.from(), shared);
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
    boolean acknowledge(long sequence, Afterwards afterwards) {
        if (sequence > numbered) {
            throw WireException.damaged("it acknowledged a frame that was never sent");
        }
        boolean news = sequence > acknowledged;
        while (acknowledged < sequence) {
            Entry entry = written.isEmpty() ? toRewrite.remove() : written.remove();
            acknowledged = entry.sequence;
            if (entry.envelope != null && entry.envelope.message() instanceof Message.Data data) {
                gauge.acknowledged(
                        Objects.requireNonNull(entry.departure), data.block().bytes());
            }
            settle(entry, afterwards);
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
    void withdrawRows(Digest query, Afterwards afterwards) {
        withdraw(envelope -> envelope.query().equals(query) && isInOrder(envelope.message()), afterwards);
        flows.keySet().removeIf(flow -> flow.query().equals(query));
    }

    /** An end must go with the data before it, or the receiver would see a stream with frames missing. */
    private static boolean isInOrder(Message message) {
        return message instanceof Message.Data || message instanceof Message.End;
    }

    void clear(Afterwards afterwards) {
        withdraw(envelope -> true, afterwards);
        control.clear();
        flows.clear();
        written.clear();
        toRewrite.clear();
    }

    private void withdraw(Predicate<Envelope> which, Afterwards afterwards) {
        withdraw(written, which, afterwards);
        withdraw(toRewrite, which, afterwards);
        flows.values().forEach(queue -> withdraw(queue, which, afterwards));
    }

    private void withdraw(Iterable<Entry> entries, Predicate<Envelope> which, Afterwards afterwards) {
        for (Entry entry : entries) {
            if (entry.envelope != null && which.test(entry.envelope)) {
                settle(entry, afterwards);
            }
        }
    }

    private void settle(Entry entry, Afterwards afterwards) {
        if (entry.envelope != null && entry.envelope.message() instanceof Message.Data data) {
            data.discard();
            afterwards.then(entry.settled);
            gauge.settled();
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
