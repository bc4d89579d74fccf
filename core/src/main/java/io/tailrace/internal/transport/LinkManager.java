package io.tailrace.internal.transport;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.concurrent.Clock;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.meter.NodeMeters;
import io.tailrace.spec.Address;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A node's links: one to each peer, one from each, and the heartbeat that watches them. Thread-safe. */
public final class LinkManager implements AutoCloseable {
    final Transport transport;
    final Clock clock;
    final NodeCredentials credentials;
    final HeartbeatTimeouts timeouts;
    final NodeMeters meters;
    final SharedMemory sharedMemory;
    private final InboundHandler dispatcher;
    private final InboundLinks inboundLinks;

    @GuardedBy("this")
    private final Map<Address, OutboundLink> links = new LinkedHashMap<>();

    @GuardedBy("this")
    private long linksMade;

    private volatile boolean closed;

    public LinkManager(
            Transport transport,
            Clock clock,
            NodeCredentials credentials,
            HeartbeatTimeouts timeouts,
            NodeMeters meters,
            SharedMemory sharedMemory,
            InboundHandler dispatcher) {
        this.transport = transport;
        this.clock = clock;
        this.credentials = credentials;
        this.timeouts = timeouts;
        this.meters = meters;
        this.sharedMemory = sharedMemory;
        this.dispatcher = dispatcher;
        inboundLinks = new InboundLinks(dispatcher, timeouts, meters, clock);
    }

    /** Returns the address with its real port. */
    public Address listen(Address address) {
        Address bound = transport.listen(
                address, () -> new InboundConnection(inboundLinks, credentials, sharedMemory, clock, dispatcher));
        clock.schedule(this::beat, timeouts.beatNanos());
        return bound;
    }

    /** The link to a peer. Until it is removed, the callback is called, with no lock held, if the link ends. */
    public synchronized OutboundLink link(Address peer, Consumer<ExchangeException> user) {
        OutboundLink link = links.get(peer);
        while (link == null || !link.addUser(user)) {
            link = new OutboundLink(this, peer, ++linksMade);
            links.put(peer, link);
        }
        return link;
    }

    synchronized void forget(Address peer, OutboundLink link) {
        links.remove(peer, link);
    }

    private synchronized List<OutboundLink> snapshot() {
        return List.copyOf(links.values());
    }

    private void beat() {
        if (!closed) {
            clock.schedule(this::beat, timeouts.beatNanos());
            snapshot().forEach(OutboundLink::beat);
            inboundLinks.beat();
        }
    }

    /** Completes when every peer has acknowledged everything, or cannot. */
    public CompletableFuture<Void> drain() {
        return Waits.allOf(snapshot().stream().map(OutboundLink::drain));
    }

    @Override
    public void close() {
        closed = true;
        inboundLinks.dismissAll();
        snapshot().forEach(link -> link.lose("this node has shut down"));
        transport.close();
    }

    /** Where the last connection that this node turned away came from, when, and why. */
    public Optional<String> latestRejection() {
        return inboundLinks.latestRejection();
    }
}
