package io.tailrace.internal.receive;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.QueryContext;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.StreamId;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/** A receiver's senders: which have opened, what came from each, and which have ended. Not thread-safe. */
final class SenderStates {
    private final QueryContext context;
    private final List<Address> addresses;
    private final long exchangeKey;
    private final int receiver;
    private final String receiverName;
    private final BitSet opened = new BitSet();
    private final BitSet over = new BitSet();
    private final long[] frames;
    private final long[] rows;
    private int remaining;

    SenderStates(QueryContext context, Exchange exchange, int receiver, String receiverName) {
        this.context = context;
        this.receiver = receiver;
        this.receiverName = receiverName;
        addresses = exchange.senders();
        exchangeKey = StreamId.exchangeKey(exchange.name());
        remaining = addresses.size();
        frames = new long[remaining];
        rows = new long[remaining];
    }

    /** Throws unless that member runs that sender. Returns whether its stream is still going. */
    boolean isLive(Address from, int sender) {
        require(sender < addresses.size() && addresses.get(sender).equals(from), from, "spoke for another's sender");
        return !over.get(sender);
    }

    void require(boolean condition, Address from, String violation) {
        if (!condition) {
            throw new ExchangeException(
                    Kind.CORRUPT,
                    "Member " + from + " broke the protocol at " + receiverName + ": it " + violation + ".");
        }
    }

    /** Returns false for a repeat. */
    boolean open(int sender) {
        boolean first = !opened.get(sender);
        opened.set(sender);
        return first;
    }

    boolean isOpen(int sender) {
        return opened.get(sender);
    }

    void arrived(int sender, int blockRows) {
        frames[sender]++;
        rows[sender] += blockRows;
    }

    long frames(int sender) {
        return frames[sender];
    }

    /** Ends a stream from this side, which is also how its own end is acknowledged. */
    void stop(int sender, DeferredActions deferred) {
        if (!over.get(sender)) {
            post(new Message.Stop(stream(sender), rows[sender]), deferred);
            over.set(sender);
            remaining--;
        }
    }

    /** Senders that have not opened yet are told too: their node remembers, even if this one has left by then. */
    void stopAll(DeferredActions deferred) {
        IntStream.range(0, addresses.size()).forEach(sender -> stop(sender, deferred));
    }

    void stopLane(int lane, DeferredActions deferred) {
        opened.stream().forEach(sender -> post(new Message.StopLane(stream(sender), lane), deferred));
    }

    void post(Message.ToSender message, DeferredActions deferred) {
        int sender = message.stream().sender();
        if (!over.get(sender)) {
            context.route(addresses.get(sender)).post(message, deferred);
        }
    }

    StreamId stream(int sender) {
        return new StreamId(exchangeKey, sender, receiver);
    }

    boolean isOver(int sender) {
        return over.get(sender);
    }

    boolean areAllOver() {
        return remaining == 0;
    }

    /** A sender on that member whose stream is still going. */
    OptionalInt liveOn(Address member) {
        return live().filter(sender -> addresses.get(sender).equals(member)).findFirst();
    }

    IntStream live() {
        return IntStream.range(0, addresses.size()).filter(sender -> !over.get(sender));
    }

    String describe(int sender) {
        return "sender " + sender + " on " + addresses.get(sender) + (isOpen(sender) ? "" : " (not opened)");
    }
}
