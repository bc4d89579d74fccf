package io.tailrace.internal.receive;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.QueryContext;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.StreamId;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A receiver's senders: which have opened, what came from each, and which have ended. Listed senders are known from the
 * start, and open ones from their OPEN. Not thread-safe.
 */
final class SenderStates {
    private static final int MAX_OPEN_SENDERS = 1 << 20;
    private static final int UNKNOWN = -1;

    private static final class State {
        final Address address;
        boolean opened;
        boolean over;
        long frames;
        long rows;

        State(Address address) {
            this.address = address;
        }
    }

    private final QueryContext context;
    private final Exchange exchange;
    private final long exchangeKey;
    private final int receiver;
    private final String receiverName;
    private final Map<Integer, State> states = new LinkedHashMap<>();
    private int count;
    private int overCount;

    /** Whether the receiver stopped before it had every sender's end. */
    private boolean closedEarly;

    SenderStates(QueryContext context, Exchange exchange, int receiver, String receiverName) {
        this.context = context;
        this.exchange = exchange;
        this.receiver = receiver;
        this.receiverName = receiverName;
        exchangeKey = StreamId.exchangeKey(exchange.name());
        exchange.senders().forEach(address -> states.put(states.size(), new State(address)));
        count = exchange.hasOpenSenders() ? UNKNOWN : states.size();
    }

    private State state(int sender) {
        return Objects.requireNonNull(states.get(sender));
    }

    /** Learns of an open sender, and stops it at once if the receiver has closed. */
    void add(Address from, int sender, DeferredActions deferred) {
        State known = states.putIfAbsent(sender, new State(from));
        if (known != null && !known.address.equals(from)) {
            throw mismatch("has a sender " + sender + " on both " + known.address + " and " + from);
        } else if (states.size() > MAX_OPEN_SENDERS) {
            throw new ExchangeException(
                    Kind.MEMORY, "Exchange '" + exchange.name() + "' has more than " + MAX_OPEN_SENDERS + " senders.");
        }
        checkCount();
        if (closedEarly) {
            stop(sender, deferred);
        }
    }

    void setCount(int senders) {
        if (!exchange.hasOpenSenders()) {
            throw mismatch("lists its senders here, but another member has counted them as open ones");
        }
        count = senders;
        checkCount();
    }

    private void checkCount() {
        if (count != UNKNOWN && states.size() > count) {
            throw mismatch("was said to have " + count + " senders, but " + states.size() + " have opened");
        }
    }

    private ExchangeException mismatch(String clause) {
        return new ExchangeException(Kind.MISMATCH, "Exchange '" + exchange.name() + "' " + clause + ".");
    }

    /** Throws unless that member runs that sender. Returns whether its stream is still going. */
    boolean isLive(Address from, int sender) {
        State state = states.get(sender);
        require(state != null && state.address.equals(from), from, "spoke for another's sender");
        return !isOver(sender);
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
        boolean first = !isOpen(sender);
        state(sender).opened = true;
        return first;
    }

    boolean isOpen(int sender) {
        return state(sender).opened;
    }

    void arrived(int sender, int blockRows) {
        State state = state(sender);
        state.frames++;
        state.rows += blockRows;
    }

    long frames(int sender) {
        return state(sender).frames;
    }

    /** Ends a stream from this side, which is also how its own end is acknowledged. */
    void stop(int sender, DeferredActions deferred) {
        State state = state(sender);
        if (!state.over) {
            post(new Message.Stop(stream(sender), state.rows), deferred);
            state.over = true;
            overCount++;
        }
    }

    /** Listed senders that have not opened yet are told too: their node remembers, even if this one has left by then. */
    void stopAll(DeferredActions deferred) {
        closedEarly |= !areAllOver();
        states.keySet().forEach(sender -> stop(sender, deferred));
    }

    /** Whether open senders may yet come, and must be told that their rows are not wanted. */
    boolean turnsSendersAway() {
        return closedEarly && !areAllKnown();
    }

    void stopLane(int lane, DeferredActions deferred) {
        live().filter(this::isOpen).forEach(sender -> post(new Message.StopLane(stream(sender), lane), deferred));
    }

    void post(Message.ToSender message, DeferredActions deferred) {
        State state = state(message.stream().sender());
        if (!state.over) {
            context.route(state.address).post(message, deferred);
        }
    }

    StreamId stream(int sender) {
        return new StreamId(exchangeKey, sender, receiver);
    }

    boolean isOver(int sender) {
        return state(sender).over;
    }

    boolean areAllOver() {
        return overCount == count;
    }

    boolean areAllKnown() {
        return states.size() == count;
    }

    /** The indexes of the senders that are known, ascending. */
    List<Integer> indexes() {
        return states.keySet().stream().sorted().toList();
    }

    /** A sender on that member whose stream is still going. */
    OptionalInt liveOn(Address member) {
        return live().filter(sender -> state(sender).address.equals(member)).findFirst();
    }

    private IntStream live() {
        return states.keySet().stream().mapToInt(Integer::intValue).filter(sender -> !isOver(sender));
    }

    /** What is missing before the senders are all known, or nothing. */
    Optional<String> unknown() {
        if (count == UNKNOWN) {
            return Optional.of("the count of its senders, which no member has given with noMoreSenders");
        }
        return areAllKnown()
                ? Optional.empty()
                : Optional.of((count - states.size()) + " of its " + count + " senders to open");
    }

    /** A few of the things that the receiver waits for. */
    List<String> awaited() {
        return Stream.concat(unknown().stream(), live().limit(3).mapToObj(this::describe))
                .toList();
    }

    String describe(int sender) {
        return "sender " + sender + " on " + state(sender).address + (isOpen(sender) ? "" : " (not opened)");
    }
}
