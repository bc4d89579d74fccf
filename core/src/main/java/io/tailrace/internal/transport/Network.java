package io.tailrace.internal.transport;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.meter.Meters;
import io.tailrace.spec.Address;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A node's links: one to each peer, one from each, and the heartbeat that watches them. Thread-safe. */
public final class Network implements AutoCloseable {
    private final Transport transport;
    private final Clock clock;
    private final Credentials credentials;
    private final Patience patience;
    private final Meters meters;
    private final Dispatcher dispatcher;
    private final Switchboard switchboard;

    @GuardedBy("this")
    private final Map<Address, Link> links = new LinkedHashMap<>();

    @GuardedBy("this")
    private long linksMade;

    private volatile boolean closed;

    public Network(
            Transport transport,
            Clock clock,
            Credentials credentials,
            Patience patience,
            Meters meters,
            Dispatcher dispatcher) {
        this.transport = transport;
        this.clock = clock;
        this.credentials = credentials;
        this.patience = patience;
        this.meters = meters;
        this.dispatcher = dispatcher;
        switchboard = new Switchboard(dispatcher, patience, meters);
    }

    /** Returns the address with its real port. */
    public Address listen(Address address) {
        Address bound = transport.listen(address, () -> new Answer(switchboard, credentials, dispatcher));
        clock.schedule(this::beat, patience.beatNanos());
        return bound;
    }

    /** The link to a peer. Until it is removed, the callback is called, with no lock held, if the link ends. */
    public synchronized Link link(Address peer, Consumer<ExchangeException> user) {
        Link link = links.get(peer);
        while (link == null || !link.addUser(user)) {
            link = new Link(this, peer, ++linksMade);
            links.put(peer, link);
        }
        return link;
    }

    synchronized void forget(Address peer, Link link) {
        links.remove(peer, link);
    }

    private synchronized List<Link> snapshot() {
        return List.copyOf(links.values());
    }

    private void beat() {
        if (!closed) {
            clock.schedule(this::beat, patience.beatNanos());
            snapshot().forEach(Link::beat);
            switchboard.beat();
        }
    }

    /** Completes when every peer has acknowledged everything, or cannot. */
    public CompletableFuture<Void> drain() {
        return Waits.allOf(snapshot().stream().map(Link::drain));
    }

    @Override
    public void close() {
        closed = true;
        switchboard.dismissAll();
        snapshot().forEach(link -> link.lose("this node has shut down"));
        transport.close();
    }

    Transport transport() {
        return transport;
    }

    Clock clock() {
        return clock;
    }

    Credentials credentials() {
        return credentials;
    }

    Patience patience() {
        return patience;
    }

    Meters meters() {
        return meters;
    }
}
