package io.tailrace.internal.query;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.transport.LinkLoad;
import io.tailrace.internal.transport.LinkManager;
import io.tailrace.internal.transport.LinkOrigin;
import io.tailrace.internal.transport.MemberRoute;
import io.tailrace.internal.transport.OutboundLink;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.MessageEnvelope;
import io.tailrace.spec.Address;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A query's route to one member over the network. A node keeps nothing for a query that it has not opened, so messages
 * are held here until the member has joined. Whichever of two members opens the query later finds the other, and gets a
 * reply.
 *
 * <p>Under a coordinator, two other members do not join until one has a message for the other. It then asks the
 * coordinator to introduce them, which waits until the other has opened the query, and the other sends JOIN. Thread-safe.
 */
final class RemoteMember implements MemberRoute {
    /** How a member addresses its messages, and how it describes the query's members. */
    record Sender(Digest query, int rank, Digest members) {}

    final Address address;

    private final LinkManager network;
    private final Sender sender;
    private final Consumer<ExchangeException> user = this::linkEnded;

    @GuardedBy("this")
    private final List<Message> held = new ArrayList<>();

    /** Called when the member is lost. Null once this member has left, so that the query can be collected. */
    private volatile @Nullable Consumer<ExchangeException> loss;

    private volatile @Nullable OutboundLink link;
    private volatile @Nullable LinkOrigin origin;
    private volatile boolean done;
    private volatile boolean dispensable;

    /** Whether the two members are meant to join. */
    private volatile boolean needed;

    /** The way to ask for an introduction. Null where the two members always join. */
    private final @Nullable Consumer<DeferredActions> introduction;

    /** Belongs to the watchdog. */
    long absentTicks;

    RemoteMember(
            LinkManager network,
            Sender sender,
            Address address,
            Consumer<ExchangeException> loss,
            @Nullable Consumer<DeferredActions> introduction) {
        this.introduction = introduction;
        needed = introduction == null;
        this.network = network;
        this.sender = sender;
        this.address = address;
        this.loss = loss;
    }

    /** Sends JOIN, which says that this member has opened the query. */
    synchronized void sendJoin(DeferredActions deferred) {
        needed = true;
        send(new Message.Join(sender.members(), false), deferred);
    }

    /** The member has opened the query. Returns false if an earlier incarnation of it had. Call with no lock held. */
    boolean joined(LinkOrigin from, boolean needsReply) {
        OutboundLink current = link;
        if (current != null) {
            current.peerIs(from.incarnation());
        }
        DeferredActions deferred = new DeferredActions();
        synchronized (this) {
            if (origin != null && origin.incarnation() != from.incarnation()) {
                return false;
            }
            origin = from;
            needed = true;
            if (needsReply) {
                send(new Message.Join(sender.members(), true), deferred);
            }
            held.forEach(message -> send(message, deferred));
            held.clear();
        }
        deferred.run();
        return true;
    }

    /** A member that restarted before it joined has missed nothing. Losing one that is done is no failure. */
    private void linkEnded(ExchangeException cause) {
        DeferredActions deferred = new DeferredActions();
        Consumer<ExchangeException> listener = loss;
        boolean reconnected;
        synchronized (this) {
            OutboundLink ended = link;
            reconnected = listener != null && origin == null && ended != null && ended.isSuperseded();
            if (reconnected) {
                link = null;
                sendJoin(deferred);
            }
        }
        deferred.run();
        if (!reconnected && !dispensable && listener != null) {
            listener.accept(cause);
        }
    }

    @Override
    public synchronized void post(Message message, DeferredActions deferred) {
        if (!needed && introduction != null) {
            needed = true;
            introduction.accept(deferred);
        }
        postIfNeeded(message, deferred);
    }

    /** Like {@link #post}, for a message that is no reason to join. Returns whether the two are meant to. */
    @CanIgnoreReturnValue
    synchronized boolean postIfNeeded(Message message, DeferredActions deferred) {
        if (origin == null) {
            held.add(message);
        } else {
            send(message, deferred);
        }
        return needed;
    }

    /**
     * Replaces all that is held by the query's failure. A member that has not joined may have opened the query with other
     * members, and never find this one, so it is told now as well as when it joins.
     */
    synchronized void fail(Message.Fail failure, DeferredActions deferred) {
        if (origin == null) {
            held.clear();
            held.add(failure);
            if (!needed) {
                return;
            }
            send(new Message.Join(sender.members(), true), deferred);
        }
        send(failure, deferred);
    }

    @GuardedBy("this")
    private void send(Message message, DeferredActions deferred) {
        OutboundLink used = link;
        if (used == null) {
            used = network.link(address, user);
            if (loss == null) {
                OutboundLink borrowed = used;
                deferred.then(borrowed::flush);
                deferred.then(() -> borrowed.removeUser(user));
            } else {
                link = used;
            }
        }
        if (origin != null) {
            used.peerIsUp();
        }
        used.post(envelope(message));
        deferred.flush(this);
    }

    /** Only a stream that has had credit calls this, so the member has joined. */
    @Override
    public void postInOrder(Message.ToReceiver message, Runnable settled, DeferredActions deferred) {
        OutboundLink current = link;
        if (current == null) {
            message.discard();
            deferred.then(settled);
        } else {
            current.postInOrder(envelope(message), settled, deferred);
            deferred.flush(this);
        }
    }

    private MessageEnvelope envelope(Message message) {
        return new MessageEnvelope(sender.query(), sender.rank(), message);
    }

    @Override
    public void flush() {
        OutboundLink current = link;
        if (current != null) {
            current.flush();
        }
    }

    void withdrawRows(DeferredActions deferred) {
        OutboundLink current = link;
        if (current != null) {
            current.withdrawRows(sender.query(), deferred);
        }
    }

    /**
     * This member has left. What is held is sent if the other joins, and also now, because the other may have opened the
     * query already and this node may be gone before it hears so. Repeats are ignored.
     */
    synchronized void leave(DeferredActions deferred) {
        if (origin == null && needed) {
            send(new Message.Join(sender.members(), true), deferred);
            held.forEach(message -> send(message, deferred));
        }
        withdrawRows(deferred);
        loss = null;
        OutboundLink current = link;
        link = null;
        if (current != null) {
            current.flush();
            current.removeUser(user);
        }
    }

    @Override
    public boolean isLocal() {
        return false;
    }

    @Override
    public LinkLoad load() {
        OutboundLink current = link;
        return current == null ? LinkLoad.KEEPING_UP : current.load();
    }

    boolean hasJoined() {
        return origin != null;
    }

    /** Whether this member waits for it to join. */
    boolean isAbsent() {
        return needed && origin == null && !done;
    }

    /** What it keeps for a member that joins late. */
    synchronized List<Message> held() {
        return List.copyOf(held);
    }

    /** Nothing more is needed from it, so its loss is no failure. */
    void markDispensable() {
        dispensable = true;
    }

    boolean isDispensable() {
        return dispensable;
    }

    boolean hasOrigin(LinkOrigin from) {
        return from.equals(origin);
    }

    void markDone() {
        done = true;
    }

    boolean isDone() {
        return done;
    }

    /** Why there is no connection now, as a clause. */
    Optional<String> connectError() {
        OutboundLink current = link;
        return current == null ? Optional.empty() : current.connectError();
    }
}
