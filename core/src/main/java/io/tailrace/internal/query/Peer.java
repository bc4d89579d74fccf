package io.tailrace.internal.query;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.transport.Afterwards;
import io.tailrace.internal.transport.Link;
import io.tailrace.internal.transport.LinkLoad;
import io.tailrace.internal.transport.Network;
import io.tailrace.internal.transport.Origin;
import io.tailrace.internal.transport.Route;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Envelope;
import io.tailrace.internal.wire.Message;
import io.tailrace.spec.Address;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A query's route to one member over the network. A node keeps nothing for a query that it has not opened, so messages
 * are held here until the member has joined. Whichever of two members opens the query later finds the other, and gets a
 * reply. Thread-safe.
 */
final class Peer implements Route {
    /** How a member addresses its messages, and how it describes the query's members. */
    record Sender(Digest query, int rank, Digest members) {}

    final Address address;

    private final Network network;
    private final Sender sender;
    private final Consumer<ExchangeException> user = this::linkEnded;

    @GuardedBy("this")
    private final List<Message> held = new ArrayList<>();

    /** Called when the member is lost. Null once this member has left, so that the query can be collected. */
    private volatile @Nullable Consumer<ExchangeException> loss;

    private volatile @Nullable Link link;
    private volatile @Nullable Origin origin;
    private volatile boolean done;

    Peer(Network network, Sender sender, Address address, Consumer<ExchangeException> loss) {
        this.network = network;
        this.sender = sender;
        this.address = address;
        this.loss = loss;
    }

    /** Sends JOIN, which says that this member has opened the query. */
    synchronized void greet(Afterwards afterwards) {
        send(new Message.Join(sender.members(), false), afterwards);
    }

    /** The member has opened the query. Returns false if an earlier incarnation of it had. Call with no lock held. */
    boolean joined(Origin from, boolean needsReply) {
        Link current = link;
        if (current != null) {
            current.peerIs(from.incarnation());
        }
        Afterwards afterwards = new Afterwards();
        synchronized (this) {
            if (origin != null && origin.incarnation() != from.incarnation()) {
                return false;
            }
            origin = from;
            if (needsReply) {
                send(new Message.Join(sender.members(), true), afterwards);
            }
            held.forEach(message -> send(message, afterwards));
            held.clear();
        }
        afterwards.run();
        return true;
    }

    /**
     * A member that restarted before it joined has missed nothing, so it gets a new link. The loss of one that is done
     * is no failure.
     */
    private void linkEnded(ExchangeException cause) {
        Afterwards afterwards = new Afterwards();
        Consumer<ExchangeException> listener = loss;
        boolean mended;
        synchronized (this) {
            Link ended = link;
            mended = listener != null && origin == null && ended != null && ended.isSuperseded();
            if (mended) {
                link = null;
                greet(afterwards);
            }
        }
        afterwards.run();
        if (!mended && !done && listener != null) {
            listener.accept(cause);
        }
    }

    @Override
    public synchronized void post(Message message, Afterwards afterwards) {
        if (origin == null) {
            held.add(message);
        } else {
            send(message, afterwards);
        }
    }

    /**
     * Replaces all that is held by the query's failure. A member that has not joined may have opened the query with other
     * members, and never find this one, so it is told now as well as when it joins.
     */
    synchronized void fail(Message.Fail failure, Afterwards afterwards) {
        if (origin == null) {
            held.clear();
            held.add(failure);
            send(new Message.Join(sender.members(), true), afterwards);
        }
        send(failure, afterwards);
    }

    @GuardedBy("this")
    private void send(Message message, Afterwards afterwards) {
        Link used = link;
        if (used == null) {
            used = network.link(address, user);
            if (loss == null) {
                Link borrowed = used;
                afterwards.then(borrowed::flush);
                afterwards.then(() -> borrowed.removeUser(user));
            } else {
                link = used;
            }
        }
        if (origin != null) {
            used.peerIsUp();
        }
        used.post(envelope(message));
        afterwards.flush(this);
    }

    /** Only a stream that has had credit calls this, so the member has joined. */
    @Override
    public void postInOrder(Message.ToReceiver message, Runnable settled, Afterwards afterwards) {
        Link current = link;
        if (current == null) {
            message.discard();
            afterwards.then(settled);
        } else {
            current.postInOrder(envelope(message), settled, afterwards);
            afterwards.flush(this);
        }
    }

    private Envelope envelope(Message message) {
        return new Envelope(sender.query(), sender.rank(), message);
    }

    @Override
    public void flush() {
        Link current = link;
        if (current != null) {
            current.flush();
        }
    }

    void withdrawRows(Afterwards afterwards) {
        Link current = link;
        if (current != null) {
            current.withdrawRows(sender.query(), afterwards);
        }
    }

    /**
     * This member has left. What is held is sent if the other joins, and also now, because the other may have opened the
     * query already and this node may be gone before it hears so. Repeats are ignored.
     */
    synchronized void leave(Afterwards afterwards) {
        if (origin == null) {
            send(new Message.Join(sender.members(), true), afterwards);
            held.forEach(message -> send(message, afterwards));
        }
        withdrawRows(afterwards);
        loss = null;
        Link current = link;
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
        Link current = link;
        return current == null ? LinkLoad.KEEPING_UP : current.load();
    }

    boolean hasJoined() {
        return origin != null;
    }

    boolean speaksThrough(Origin from) {
        return from.equals(origin);
    }

    void markDone() {
        done = true;
    }

    boolean isDone() {
        return done;
    }

    /** Why there is no connection now, as a clause. */
    Optional<String> trouble() {
        Link current = link;
        return current == null ? Optional.empty() : current.trouble();
    }
}
