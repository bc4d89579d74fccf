package io.tailrace.internal.transport;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Envelope;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.WireException;
import io.tailrace.internal.wire.WireException.Outlook;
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
public final class Link {
    private static final long FIRST_RETRY_NANOS = 5_000_000;
    private static final long LONGEST_RETRY_NANOS = 250_000_000;
    private static final int FOREIGN_REPLIES_TO_GIVE_UP = 5;

    /** A peer can make this node reply, so the replies that it leaves unacknowledged must be limited. */
    private static final int MAX_UNACKNOWLEDGED = 1 << 20;

    private final Network network;
    private final Address peer;
    private final long id;
    private final LinkGauge gauge;
    private final CompletableFuture<Void> drained = new CompletableFuture<>();

    @GuardedBy("this")
    private final Backlog backlog;

    @GuardedBy("this")
    private final Set<Consumer<ExchangeException>> users = new LinkedHashSet<>();

    /** The connection being made or in use; null while waiting to retry. */
    @GuardedBy("this")
    private @Nullable Dial dial;

    @GuardedBy("this")
    private @Nullable Long peerIncarnation;

    @GuardedBy("this")
    private @Nullable String trouble;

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
    private long retryNanos = FIRST_RETRY_NANOS;

    Link(Network network, Address peer, long id) {
        this.network = network;
        this.peer = peer;
        this.id = id;
        gauge = new LinkGauge(network.clock()::nanoTime);
        backlog = new Backlog(gauge);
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

    public synchronized void post(Envelope envelope) {
        if (!ended) {
            backlog.addControl(envelope);
        }
    }

    public synchronized void postInOrder(Envelope envelope, Runnable settled, Afterwards afterwards) {
        if (ended) {
            envelope.message().discard();
            afterwards.then(settled);
        } else {
            backlog.addInOrder(
                    envelope, ((Message.OfStream) envelope.message()).stream().exchange(), settled);
        }
    }

    public synchronized void withdrawRows(Digest query, Afterwards afterwards) {
        backlog.withdrawRows(query, afterwards);
    }

    /** Starts to write what is queued, connecting first if necessary. */
    public synchronized void flush() {
        if (!started) {
            started = true;
            connect();
        } else if (dial != null && backlog.hasUnwritten()) {
            dial.writeSoon();
        }
    }

    public LinkLoad load() {
        return gauge.load();
    }

    /** Why there is no connection now, as a clause. */
    public synchronized Optional<String> trouble() {
        return Optional.ofNullable(trouble);
    }

    private synchronized void connect() {
        if (!ended) {
            dial = new Dial(this, network.credentials(), id, peerIncarnation);
            network.transport().connect(peer, dial);
        }
    }

    /** Returns false if the link ended while the connection was being made. */
    boolean welcomed(long incarnation, long delivered) {
        synchronized (this) {
            if (ended) {
                return false;
            }
            if (peerIncarnation != null) {
                network.meters().add(NodeMetric.TOTAL_RECONNECTS, 1);
            }
            peerIncarnation = incarnation;
            peerWasUp = true;
            trouble = null;
            portClosed = false;
            closedPortBeats = 0;
        }
        acknowledged(delivered);
        return true;
    }

    void countConnection(int change) {
        network.meters().add(NodeMetric.CONNECTIONS, change);
    }

    synchronized Frame.@Nullable Numbered nextFrame() {
        return backlog.next();
    }

    /** A closing node asks for the acknowledgements that would otherwise come with the next heartbeat. */
    synchronized boolean wantsAcknowledgement() {
        return draining && !backlog.isEmpty();
    }

    void acknowledged(long sequence) {
        Afterwards afterwards = new Afterwards();
        synchronized (this) {
            if (ended) {
                return;
            }
            if (backlog.acknowledge(sequence, afterwards) || backlog.isEmpty()) {
                stuck = false;
                retryNanos = FIRST_RETRY_NANOS;
            }
            if (!stuck) {
                silentBeats = 0;
            }
            if (draining && backlog.isEmpty()) {
                afterwards.wake(drained);
            }
        }
        afterwards.run();
    }

    void disconnected(@Nullable Throwable cause, String clause) {
        Outlook outlook = cause instanceof WireException wire ? wire.outlook() : Outlook.DAMAGED;
        Afterwards afterwards = new Afterwards();
        synchronized (this) {
            dial = null;
            trouble = clause;
            stuck = peerIncarnation != null;
            portClosed = cause instanceof ConnectException;
            foreignReplies = outlook == Outlook.FOREIGN && peerIncarnation == null ? foreignReplies + 1 : 0;
            backlog.rewind();
            // A peer that has not started yet will ask for what it missed.
            boolean unwanted = users.isEmpty() && (backlog.isEmpty() || (portClosed && !peerWasUp));
            if (outlook == Outlook.INCOMPATIBLE || foreignReplies >= FOREIGN_REPLIES_TO_GIVE_UP) {
                end(Kind.REFUSED, "Cannot work with " + peer + ": " + clause + ".", afterwards);
            } else if (unwanted || (draining && portClosed)) {
                lose(clause, afterwards);
            } else if (!ended) {
                network.clock().schedule(this::connect, retryNanos);
                retryNanos = Math.min(2 * retryNanos, LONGEST_RETRY_NANOS);
            }
        }
        afterwards.run();
    }

    /** Until the peer has been heard from, each query's own start timeout applies in place of these limits. */
    void beat() {
        Patience patience = network.patience();
        Afterwards afterwards = new Afterwards();
        synchronized (this) {
            closedPortBeats = portClosed && peerWasUp ? closedPortBeats + 1 : 0;
            silentBeats = peerWasUp || users.isEmpty() ? silentBeats + 1 : 0;
            if (peerIncarnation == null && users.isEmpty() && backlog.isEmpty()) {
                lose("it was never needed", afterwards);
            } else if (peerWasUp && closedPortBeats > patience.beatsToSuspect()) {
                lose("its connection broke and nothing listens on its port now", afterwards);
            } else if (silentBeats > patience.beatsToGiveUp()) {
                String detail = trouble == null ? "" : " (" + trouble + ")";
                lose("it has not answered for " + Patience.inWords(patience.timeout()) + detail, afterwards);
            } else if (backlog.unacknowledged() > MAX_UNACKNOWLEDGED) {
                lose("it has left over " + MAX_UNACKNOWLEDGED + " messages unacknowledged", afterwards);
            } else if (dial != null) {
                dial.beat(patience);
            }
        }
        afterwards.run();
    }

    /** Completes when the peer has everything, or cannot get it. */
    CompletableFuture<Void> drain() {
        synchronized (this) {
            draining = true;
            if (dial != null) {
                dial.writeSoon();
            }
            if (!backlog.isEmpty() && !portClosed && (peerWasUp || trouble == null)) {
                return drained;
            }
        }
        return CompletableFuture.completedFuture(null);
    }

    /** A message has come from this incarnation of the peer, which ends the link if it leads to another. */
    public void peerIs(long incarnation) {
        Afterwards afterwards = new Afterwards();
        synchronized (this) {
            if (!ended && peerIncarnation != null && peerIncarnation != incarnation) {
                superseded = true;
                lose("it has restarted, and what it had received is gone", afterwards);
            }
        }
        afterwards.run();
    }

    /** Whether the link ended because its peer restarted, so that a new link may well reach it. */
    public synchronized boolean isSuperseded() {
        return superseded;
    }

    void lose(String clause) {
        Afterwards afterwards = new Afterwards();
        synchronized (this) {
            lose(clause, afterwards);
        }
        afterwards.run();
    }

    @GuardedBy("this")
    private void lose(String clause, Afterwards afterwards) {
        end(Kind.PEER_LOST, "Lost " + peer + ": " + clause + ".", afterwards);
    }

    @GuardedBy("this")
    private void end(Kind kind, String sentence, Afterwards afterwards) {
        if (ended) {
            return;
        }
        ended = true;
        if (dial != null) {
            dial.close();
        }
        afterwards.then(() -> network.forget(peer, this));
        users.forEach(user -> afterwards.then(() -> user.accept(new ExchangeException(kind, sentence))));
        users.clear();
        backlog.clear(afterwards);
        afterwards.wake(drained);
    }
}
