package io.tailrace.internal.transport;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.meter.JfrEvents;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.MessageEnvelope;
import io.tailrace.internal.wire.WireException;
import io.tailrace.internal.wire.WireException.Fault;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Address;
import java.net.ConnectException;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * This node's messages to one peer, for all queries: numbered, kept until acknowledged, and written again on a new
 * connection when one breaks. A link reaches one incarnation of its peer. When it ends it tells its users, and later
 * queries get a new link. Thread-safe; its lock is a leaf.
 */
public final class OutboundLink {
    private static final long MIN_RETRY_NANOS = 5_000_000;
    private static final long MAX_RETRY_NANOS = 250_000_000;
    private static final int MAX_FOREIGN_REPLIES = 5;

    /** A peer can make this node reply, so the replies that it leaves unacknowledged must be limited. */
    private static final int MAX_UNACKNOWLEDGED = 1 << 20;

    private final LinkManager network;
    private final Address peer;
    private final long id;
    private final LinkLoadEstimator estimator;
    private final CompletableFuture<Void> drained = new CompletableFuture<>();

    private volatile boolean sharesMemory;

    @GuardedBy("this")
    private final RetransmitQueue queue;

    @GuardedBy("this")
    private final Set<Consumer<ExchangeException>> users = new LinkedHashSet<>();

    /** The connection being made or in use; null while waiting to retry. */
    @GuardedBy("this")
    private @Nullable OutboundConnection connection;

    @GuardedBy("this")
    private @Nullable Long peerIncarnation;

    @GuardedBy("this")
    private @Nullable String connectError;

    @GuardedBy("this")
    private boolean started;

    /** Whether the peer has been heard from, on this link or on its own. Until then it may just not have started. */
    @GuardedBy("this")
    private boolean peerWasUp;

    @GuardedBy("this")
    private boolean draining;

    @GuardedBy("this")
    private boolean ended;

    @GuardedBy("this")
    private boolean superseded;

    /** Set when a connection breaks. Until a frame gets through again, the peer's heartbeats do not count. */
    @GuardedBy("this")
    private boolean stuck;

    @GuardedBy("this")
    private long silentBeats;

    @GuardedBy("this")
    private long closedPortBeats;

    @GuardedBy("this")
    private boolean portClosed;

    @GuardedBy("this")
    private int foreignReplies;

    @GuardedBy("this")
    private long retryNanos = MIN_RETRY_NANOS;

    OutboundLink(LinkManager network, Address peer, long id) {
        this.network = network;
        this.peer = peer;
        this.id = id;
        estimator = new LinkLoadEstimator(network.clock::nanoTime);
        queue = new RetransmitQueue(estimator);
    }

    /** Returns false if the link has ended. Otherwise the callback is called if it ends later. */
    synchronized boolean addUser(Consumer<ExchangeException> user) {
        if (!ended) {
            users.add(user);
        }
        return !ended;
    }

    /** The link outlives its last user until what was posted has been acknowledged, or the peer is lost. */
    public synchronized void removeUser(Consumer<ExchangeException> user) {
        users.remove(user);
    }

    /** From now on a peer that cannot be reached is lost rather than late, and what is posted is worth retrying. */
    public synchronized void peerIsUp() {
        peerWasUp = true;
    }

    public synchronized void post(MessageEnvelope envelope) {
        if (!ended) {
            queue.addControl(envelope);
        }
    }

    public synchronized void postInOrder(MessageEnvelope envelope, Runnable settled, DeferredActions deferred) {
        if (ended) {
            envelope.message().discard();
            deferred.then(settled);
        } else {
            queue.addInOrder(
                    envelope, ((Message.OfStream) envelope.message()).stream().exchange(), settled);
        }
    }

    public synchronized void withdrawRows(Digest query, DeferredActions deferred) {
        queue.withdrawRows(query, deferred);
    }

    /** Starts to write what is queued, connecting first if necessary. */
    public void flush() {
        OutboundConnection writer;
        synchronized (this) {
            writer = queue.hasUnwritten() ? connection : null;
            if (!started) {
                started = true;
                connect();
            }
        }
        if (writer != null) {
            writer.writeSoon();
        }
    }

    /** Only CPU can hold shared memory back, and encoding needs more of it. */
    public LinkLoad load() {
        return sharesMemory ? LinkLoad.KEEPING_UP : estimator.load();
    }

    void ringOpened() {
        sharesMemory = true;
    }

    /** Why there is no connection now, as a clause. */
    public synchronized Optional<String> connectError() {
        return Optional.ofNullable(connectError);
    }

    private synchronized void connect() {
        if (!ended) {
            connection = new OutboundConnection(this, network.credentials, network.sharedMemory, id, peerIncarnation);
            network.transport.connect(peer, connection);
        }
    }

    /** Returns false if the link ended while the connection was being made. */
    boolean welcomed(long incarnation, long delivered) {
        synchronized (this) {
            if (ended) {
                return false;
            }
            if (peerIncarnation != null) {
                network.meters.add(NodeMetric.TOTAL_RECONNECTS, 1);
                JfrEvents.reconnected(peer.toString());
            }
            peerIncarnation = incarnation;
            peerWasUp = true;
            connectError = null;
            portClosed = false;
            closedPortBeats = 0;
        }
        acknowledged(delivered);
        return true;
    }

    void countConnection(int change) {
        network.meters.add(NodeMetric.CONNECTIONS, change);
    }

    synchronized Frame.@Nullable Numbered nextFrame() {
        return queue.next();
    }

    /** A closing node asks for the acknowledgements that would otherwise come with the next heartbeat. */
    synchronized boolean wantsAcknowledgement() {
        return draining && !queue.isEmpty();
    }

    void acknowledged(long sequence) {
        DeferredActions deferred = new DeferredActions();
        synchronized (this) {
            if (ended) {
                return;
            }
            if (queue.acknowledge(sequence, deferred) || queue.isEmpty()) {
                stuck = false;
                retryNanos = MIN_RETRY_NANOS;
            }
            if (!stuck) {
                silentBeats = 0;
            }
            if (draining && queue.isEmpty()) {
                deferred.wake(drained);
            }
        }
        deferred.run();
    }

    void disconnected(@Nullable Throwable cause, String clause) {
        Fault fault = cause instanceof WireException wire ? wire.fault() : Fault.DAMAGED;
        DeferredActions deferred = new DeferredActions();
        synchronized (this) {
            connection = null;
            sharesMemory = false;
            connectError = clause;
            stuck = peerIncarnation != null;
            portClosed = cause instanceof ConnectException;
            foreignReplies = fault == Fault.FOREIGN && peerIncarnation == null ? foreignReplies + 1 : 0;
            queue.rewind();
            // A peer that has not started yet will ask for what it missed.
            boolean unwanted = users.isEmpty() && (queue.isEmpty() || (portClosed && !peerWasUp));
            if (fault == Fault.INCOMPATIBLE || foreignReplies >= MAX_FOREIGN_REPLIES) {
                end(Kind.REFUSED, "Cannot work with " + peer + ": " + clause + ".", deferred);
            } else if (unwanted || (draining && portClosed)) {
                lose(clause, deferred);
            } else if (!ended) {
                network.clock.schedule(this::connect, retryNanos);
                retryNanos = Math.min(2 * retryNanos, MAX_RETRY_NANOS);
            }
        }
        deferred.run();
    }

    /** Until the peer has been heard from, each query's own start timeout applies in place of these limits. */
    void beat() {
        HeartbeatTimeouts timeouts = network.timeouts;
        DeferredActions deferred = new DeferredActions();
        synchronized (this) {
            closedPortBeats = portClosed && peerWasUp ? closedPortBeats + 1 : 0;
            silentBeats = peerWasUp || users.isEmpty() ? silentBeats + 1 : 0;
            if (peerIncarnation == null && users.isEmpty() && queue.isEmpty()) {
                lose("it was never needed", deferred);
            } else if (peerWasUp && closedPortBeats > timeouts.beatsToSuspect()) {
                lose("its connection broke and nothing listens on its port now", deferred);
            } else if (silentBeats > timeouts.beatsToGiveUp()) {
                String detail = connectError == null ? "" : " (" + connectError + ")";
                lose("it has not answered for " + HeartbeatTimeouts.format(timeouts.timeout()) + detail, deferred);
            } else if (queue.unacknowledged() > MAX_UNACKNOWLEDGED) {
                lose("it has left over " + MAX_UNACKNOWLEDGED + " messages unacknowledged", deferred);
            } else if (connection != null) {
                connection.beat(timeouts);
            }
        }
        deferred.run();
    }

    /** Completes when the peer has everything, or cannot get it. */
    CompletableFuture<Void> drain() {
        OutboundConnection writer;
        boolean worthWaiting;
        synchronized (this) {
            draining = true;
            writer = connection;
            worthWaiting = !queue.isEmpty() && !portClosed && (peerWasUp || connectError == null);
        }
        if (writer != null) {
            writer.writeSoon();
        }
        return worthWaiting ? drained : CompletableFuture.completedFuture(null);
    }

    /** A message has come from this incarnation of the peer, which ends the link if it leads to another. */
    public void peerIs(long incarnation) {
        DeferredActions deferred = new DeferredActions();
        synchronized (this) {
            if (!ended && peerIncarnation != null && peerIncarnation != incarnation) {
                superseded = true;
                lose("it has restarted, and what it had received is gone", deferred);
            }
        }
        deferred.run();
    }

    /** Whether the link ended because its peer restarted, so that a new link may well reach it. */
    public synchronized boolean isSuperseded() {
        return superseded;
    }

    void lose(String clause) {
        DeferredActions deferred = new DeferredActions();
        synchronized (this) {
            lose(clause, deferred);
        }
        deferred.run();
    }

    @GuardedBy("this")
    private void lose(String clause, DeferredActions deferred) {
        end(Kind.PEER_LOST, "Lost " + peer + ": " + clause + ".", deferred);
    }

    @GuardedBy("this")
    private void end(Kind kind, String sentence, DeferredActions deferred) {
        if (ended) {
            return;
        }
        ended = true;
        if (connection != null) {
            connection.close();
        }
        deferred.then(() -> network.forget(peer, this));
        users.forEach(user -> deferred.then(() -> user.accept(new ExchangeException(kind, sentence))));
        users.clear();
        queue.clear(deferred);
        deferred.wake(drained);
    }
}
