package io.tailrace.internal.query;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.Endpoint;
import io.tailrace.internal.endpoint.QueryContext;
import io.tailrace.internal.receive.ReceiverEndpoint;
import io.tailrace.internal.send.SenderEndpoint;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.internal.wire.DataHeader;
import io.tailrace.internal.wire.ExchangeFingerprint;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.StreamId;
import io.tailrace.profile.ExchangeProfile;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * Finds a query's senders and receivers, which it remembers for as long as the query lives. Finding one takes no lock.
 * Opening one does, and replays under it what came early: a sender's OPEN, or a receiver's STOP. Thread-safe.
 */
final class ExchangeRegistry {
    static final int MAX_EARLY_MESSAGES = 1 << 18;

    private record Early(Address from, Message.OfStream message) {}

    private final QueryContext context;
    private final Address self;
    private final Map<Long, ExchangeState> byKey = new ConcurrentHashMap<>();
    private final List<ExchangeState> states = new CopyOnWriteArrayList<>();

    @GuardedBy("this")
    private final Map<Long, List<Early>> early = new HashMap<>();

    @GuardedBy("this")
    private final Set<Address> departed = new LinkedHashSet<>();

    @GuardedBy("this")
    private int earlyCount;

    /** The number of senders of each exchange with open senders, once a member has given it. */
    @GuardedBy("this")
    private final Map<Long, Integer> senderCounts = new HashMap<>();

    /** See {@link Message.Done#closedEarly}, by the member that said so. */
    @GuardedBy("this")
    private final Map<Address, List<StreamId>> closedElsewhere = new HashMap<>();

    ExchangeRegistry(QueryContext context, Address self) {
        this.context = context;
        this.self = self;
    }

    /** Makes an exchange known here, or checks it against the one of that name. */
    @GuardedBy("this")
    private ExchangeState state(Exchange exchange) {
        long key = StreamId.exchangeKey(exchange.name());
        ExchangeState state = byKey.get(key);
        if (state == null) {
            state = new ExchangeState(exchange);
            byKey.put(key, state);
            states.add(state);
        } else if (!state.exchange.equals(exchange)) {
            ExchangeFingerprint other = ExchangeFingerprint.of(exchange);
            if (!other.digest().equals(state.fingerprint.digest())) {
                throw mismatch(state, "one part of " + self, other.lines(), "another");
            }
        }
        return state;
    }

    /** A fault in what came early fails the query afterwards, and the receiver is returned all the same. */
    synchronized ReceiverEndpoint openReceiver(
            Exchange exchange, int index, @Nullable SpillFolder spill, DeferredActions deferred) {
        ExchangeState state = state(exchange);
        checkPlace("Receiver", exchange, exchange.receivers(), index, state.receivers);
        ReceiverEndpoint endpoint = new ReceiverEndpoint(context, exchange, state.layout, index, spill);
        state.receivers.put(index, endpoint);
        catchUp(state, endpoint, deferred);
        return endpoint;
    }

    synchronized SenderEndpoint openSender(Exchange exchange, int index, int drivers, DeferredActions deferred) {
        ExchangeState state = state(exchange);
        if (!exchange.hasOpenSenders()) {
            checkPlace("Sender", exchange, exchange.senders(), index, state.senders);
        } else if (index < 0) {
            throw new IllegalArgumentException("A sender's index must not be negative, but is " + index + ".");
        } else if (state.senders.containsKey(index)) {
            throw new IllegalStateException(
                    "Sender " + index + " of exchange '" + exchange.name() + "' has been opened before.");
        }
        SenderEndpoint endpoint = new SenderEndpoint(context, exchange, state.layout, index, drivers);
        state.senders.put(index, endpoint);
        endpoint.open(state.fingerprint.digest(), deferred);
        catchUp(state, endpoint, deferred);
        return endpoint;
    }

    private void checkPlace(String role, Exchange exchange, List<Address> places, int index, Map<Integer, ?> opened) {
        String name = role + " " + index + " of exchange '" + exchange.name() + "'";
        if (index < 0 || index >= places.size()) {
            throw new IllegalArgumentException(name + " does not exist: there are " + places.size() + ".");
        } else if (!places.get(index).equals(self)) {
            throw new IllegalArgumentException(name + " is on " + places.get(index) + ", not on " + self + ".");
        } else if (opened.containsKey(index)) {
            throw new IllegalStateException(name + " has been opened before.");
        }
    }

    @GuardedBy("this")
    private void catchUp(ExchangeState state, Endpoint opened, DeferredActions deferred) {
        long key = StreamId.exchangeKey(state.exchange.name());
        List<Early> waiting = early.remove(key);
        try {
            if (waiting != null) {
                earlyCount -= waiting.size();
                waiting.forEach(message -> deliver(message.from(), message.message(), deferred));
            }
            Integer count = senderCounts.get(key);
            if (count != null && opened instanceof ReceiverEndpoint receiver) {
                receiver.countSenders(count, deferred);
            } else if (opened instanceof SenderEndpoint sender) {
                closedElsewhere.forEach((member, closed) -> sender.receiversClosed(member, closed, deferred));
            }
            departed.forEach(opened::memberLeft);
        } catch (ExchangeException e) {
            deferred.then(() -> context.fail(e));
        }
    }

    /** Takes ownership of the message, even when it throws. */
    void deliver(Address from, Message.OfStream message, DeferredActions deferred) {
        ExchangeState state = byKey.get(message.stream().exchange());
        if (state != null && message instanceof Message.Mismatch other) {
            throw mismatch(state, self.toString(), other.description(), from.toString());
        }
        if (state != null
                && message instanceof Message.Open open
                && !open.fingerprint().equals(state.fingerprint.digest())) {
            context.route(from).post(new Message.Mismatch(open.stream(), state.fingerprint.lines()), deferred);
            return;
        }
        Endpoint addressee = state == null ? null : state.addressee(message);
        if (addressee == null) {
            hold(from, message, state, deferred);
        } else {
            addressee.receive(from, message, deferred);
        }
    }

    private synchronized void hold(
            Address from, Message.OfStream message, @Nullable ExchangeState seen, DeferredActions deferred) {
        ExchangeState state = byKey.get(message.stream().exchange());
        if (state != null && (seen == null || state.addressee(message) != null)) {
            deliver(from, message, deferred);
        } else if (!(message instanceof Message.Open || message instanceof Message.Stop)) {
            message.discard();
            throw new ExchangeException(
                    Kind.CORRUPT, "Member " + from + " broke the protocol: it used a stream that was never opened.");
        } else if (++earlyCount > MAX_EARLY_MESSAGES) {
            throw new ExchangeException(
                    Kind.MEMORY,
                    "More than " + MAX_EARLY_MESSAGES + " streams, the last from " + from
                            + ", wait for senders and receivers that " + self + " has not opened.");
        } else {
            early.computeIfAbsent(message.stream().exchange(), key -> new ArrayList<>())
                    .add(new Early(from, message));
        }
    }

    private static ExchangeException mismatch(
            ExchangeState state, String holder, List<String> other, String otherHolder) {
        return new ExchangeException(
                Kind.MISMATCH,
                "Exchange '" + state.exchange.name() + "' is described in two ways: "
                        + state.fingerprint.difference(holder, other, otherHolder) + ".");
    }

    /** A buffer for a payload, or null if nobody wants it. */
    @Nullable
    ArrowBuf allocate(Address from, DataHeader header) {
        StreamId stream = header.label().stream();
        ExchangeState state = byKey.get(stream.exchange());
        ReceiverEndpoint endpoint = state == null ? null : state.receivers.get(stream.receiver());
        return endpoint == null ? null : endpoint.allocate(from, header);
    }

    /** Throws if a sender or a receiver here still needs that member. One that opens later is checked then. */
    synchronized void memberLeft(Address member, List<StreamId> closedEarly, DeferredActions deferred) {
        if (!closedEarly.isEmpty()) {
            closedElsewhere.put(member, closedEarly);
            senders().forEach(sender -> sender.receiversClosed(member, closedEarly, deferred));
        }
        departed.add(member);
        endpoints().forEach(endpoint -> endpoint.memberLeft(member));
    }

    synchronized void countSenders(Message.SenderCount message, DeferredActions deferred) {
        Integer before = senderCounts.putIfAbsent(message.exchange(), message.count());
        ExchangeState state = byKey.get(message.exchange());
        if (before != null && before != message.count()) {
            throw new ExchangeException(
                    Kind.MISMATCH,
                    (state == null ? "An exchange" : "Exchange '" + state.exchange.name() + "'") + " was said to have "
                            + before + " senders, and then " + message.count() + ".");
        } else if (senderCounts.size() > MAX_EARLY_MESSAGES) {
            throw new ExchangeException(
                    Kind.MEMORY, "The senders of more than " + MAX_EARLY_MESSAGES + " exchanges were counted.");
        } else if (state != null) {
            state.receivers.values().forEach(receiver -> receiver.countSenders(message.count(), deferred));
        }
    }

    /** The receivers here that must turn away open senders which they have not heard of. */
    List<StreamId> closedEarly() {
        return states.stream()
                .flatMap(state -> state.receivers.values().stream())
                .flatMap(receiver -> receiver.closedEarly().stream())
                .toList();
    }

    /** Call with no lock held. */
    void growBuffers() {
        DeferredActions deferred = new DeferredActions();
        endpoints().forEach(endpoint -> endpoint.grow(deferred));
        deferred.run();
    }

    synchronized void abort(ExchangeException failure, DeferredActions deferred) {
        early.clear();
        endpoints().forEach(endpoint -> endpoint.abort(failure, deferred));
    }

    void stopSenders(DeferredActions deferred) {
        states.forEach(state -> state.receivers.values().forEach(endpoint -> endpoint.stopSenders(deferred)));
    }

    Stream<Endpoint> endpoints() {
        return states.stream().flatMap(ExchangeState::endpoints);
    }

    Stream<SenderEndpoint> senders() {
        return states.stream().flatMap(state -> state.senders.values().stream());
    }

    List<ExchangeProfile> profile() {
        return states.stream().map(ExchangeState::profile).toList();
    }
}
