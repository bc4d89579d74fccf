package io.tailrace.internal.query;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.column.Layout;
import io.tailrace.internal.receive.Inbox;
import io.tailrace.internal.send.Outbox;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.internal.transport.Afterwards;
import io.tailrace.internal.transport.Endpoint;
import io.tailrace.internal.transport.QueryPort;
import io.tailrace.internal.wire.DataHeader;
import io.tailrace.internal.wire.Fingerprint;
import io.tailrace.internal.wire.FrameSize;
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
final class Registry {
    static final int MAX_EARLY_MESSAGES = 1 << 18;

    private record Early(Address from, Message.OfStream message) {}

    private final QueryPort port;
    private final Address self;
    private final Map<Long, Site> byKey = new ConcurrentHashMap<>();
    private final List<Site> sites = new CopyOnWriteArrayList<>();

    @GuardedBy("this")
    private final Map<Long, List<Early>> early = new HashMap<>();

    @GuardedBy("this")
    private final Set<Address> departed = new LinkedHashSet<>();

    @GuardedBy("this")
    private int earlyCount;

    Registry(QueryPort port, Address self) {
        this.port = port;
        this.self = self;
    }

    /** Makes an exchange known here, or checks it against the one of that name. */
    synchronized Layout describe(Exchange exchange) {
        return site(exchange).layout;
    }

    @GuardedBy("this")
    private Site site(Exchange exchange) {
        long key = StreamId.exchangeKey(exchange.name());
        Site site = byKey.get(key);
        if (site == null) {
            site = new Site(exchange);
            byKey.put(key, site);
            sites.add(site);
        } else if (!site.exchange.equals(exchange)) {
            Fingerprint other = Fingerprint.of(exchange);
            if (!other.digest().equals(site.fingerprint.digest())) {
                throw mismatch(site, "one part of " + self, other.lines(), "another");
            }
        }
        return site;
    }

    /** A fault in what came early fails the query afterwards, and the receiver is returned all the same. */
    synchronized Inbox openReceiver(Exchange exchange, int index, @Nullable SpillFolder spill, Afterwards afterwards) {
        Site site = site(exchange);
        checkPlace("Receiver", exchange, exchange.receivers(), index, site.receivers);
        Inbox inbox = new Inbox(port, exchange, index, FrameSize.of(exchange, site.layout), spill);
        site.receivers.put(index, inbox);
        catchUp(site, inbox, afterwards);
        return inbox;
    }

    synchronized Outbox openSender(Exchange exchange, int index, int drivers, Afterwards afterwards) {
        Site site = site(exchange);
        checkPlace("Sender", exchange, exchange.senders(), index, site.senders);
        Outbox outbox = new Outbox(port, exchange, site.layout, index, drivers);
        site.senders.put(index, outbox);
        outbox.open(site.fingerprint.digest(), afterwards);
        catchUp(site, outbox, afterwards);
        return outbox;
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
    private void catchUp(Site site, Endpoint opened, Afterwards afterwards) {
        List<Early> waiting = early.remove(StreamId.exchangeKey(site.exchange.name()));
        try {
            if (waiting != null) {
                earlyCount -= waiting.size();
                waiting.forEach(message -> deliver(message.from(), message.message(), afterwards));
            }
            departed.forEach(opened::memberLeft);
        } catch (ExchangeException e) {
            afterwards.then(() -> port.fail(e));
        }
    }

    /** Takes ownership of the message, even when it throws. */
    void deliver(Address from, Message.OfStream message, Afterwards afterwards) {
        Site site = byKey.get(message.stream().exchange());
        if (site != null && message instanceof Message.Mismatch other) {
            throw mismatch(site, self.toString(), other.description(), from.toString());
        }
        if (site != null
                && message instanceof Message.Open open
                && !open.fingerprint().equals(site.fingerprint.digest())) {
            port.route(from).post(new Message.Mismatch(open.stream(), site.fingerprint.lines()), afterwards);
            return;
        }
        Endpoint addressee = site == null ? null : site.addressee(message);
        if (addressee == null) {
            hold(from, message, site, afterwards);
        } else {
            addressee.receive(from, message, afterwards);
        }
    }

    private synchronized void hold(Address from, Message.OfStream message, @Nullable Site seen, Afterwards afterwards) {
        Site site = byKey.get(message.stream().exchange());
        if (site != null && (seen == null || site.addressee(message) != null)) {
            deliver(from, message, afterwards);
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

    private static ExchangeException mismatch(Site site, String holder, List<String> other, String otherHolder) {
        return new ExchangeException(
                Kind.MISMATCH,
                "Exchange '" + site.exchange.name() + "' is described in two ways: "
                        + site.fingerprint.difference(holder, other, otherHolder) + ".");
    }

    /** A buffer for a payload, or null if nobody wants it. */
    @Nullable
    ArrowBuf allocate(Address from, DataHeader header) {
        StreamId stream = header.label().stream();
        Site site = byKey.get(stream.exchange());
        Inbox inbox = site == null ? null : site.receivers.get(stream.receiver());
        return inbox == null ? null : inbox.allocate(from, header);
    }

    /** Throws if a sender or a receiver here still needs that member. One that opens later is checked then. */
    synchronized void memberLeft(Address member) {
        departed.add(member);
        endpoints().forEach(endpoint -> endpoint.memberLeft(member));
    }

    synchronized void abort(ExchangeException failure, Afterwards afterwards) {
        early.clear();
        endpoints().forEach(endpoint -> endpoint.abort(failure, afterwards));
    }

    void stopSenders(Afterwards afterwards) {
        sites.forEach(site -> site.receivers.values().forEach(inbox -> inbox.stopSenders(afterwards)));
    }

    Stream<Endpoint> endpoints() {
        return sites.stream().flatMap(Site::endpoints);
    }

    Stream<Outbox> senders() {
        return sites.stream().flatMap(site -> site.senders.values().stream());
    }

    List<ExchangeProfile> profile() {
        return sites.stream().map(Site::profile).toList();
    }
}
