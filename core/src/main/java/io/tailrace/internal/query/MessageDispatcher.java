package io.tailrace.internal.query;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.transport.LinkOrigin;
import io.tailrace.internal.wire.DataHeader;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.MessageEnvelope;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * Dispatches an open query's incoming messages, after checking that each comes from the member that it names. Whatever
 * goes wrong fails this query, and neither the connection nor another query. Thread-safe.
 */
final class MessageDispatcher {
    private final LocalMember member;

    /** Under a coordinator: the members whose own DONE has come, and the DONEs that were passed on ahead of those. */
    @GuardedBy("this")
    private final BitSet doneDirectly = new BitSet();

    @GuardedBy("this")
    private final Map<Integer, Message.Done> doneAhead = new HashMap<>();

    @GuardedBy("this")
    private final BitSet doneThroughCoordinator = new BitSet();

    MessageDispatcher(LocalMember member) {
        this.member = member;
    }

    @Nullable
    ArrowBuf allocate(LinkOrigin origin, DataHeader header) {
        RemoteMember peer = member.members.peer(header.from());
        try {
            return peer == null || !peer.hasOrigin(origin) ? null : member.registry.allocate(peer.address, header);
        } catch (RuntimeException | Error e) {
            fail(e);
            return null;
        }
    }

    void deliver(LinkOrigin origin, MessageEnvelope envelope, DeferredActions afterBurst) {
        RemoteMember peer = member.members.peer(envelope.from());
        Message message = envelope.message();
        if (message instanceof Message.Join join) {
            join(peer, origin, join);
        } else if (peer == null || !peer.hasOrigin(origin)) {
            message.discard();
        } else {
            DeferredActions deferred = new DeferredActions();
            try {
                open(peer, envelope.from(), message, message instanceof Message.Data ? afterBurst : deferred);
            } catch (RuntimeException | Error e) {
                fail(e);
            }
            deferred.run();
        }
    }

    private void join(@Nullable RemoteMember peer, LinkOrigin origin, Message.Join join) {
        if (peer == null || !join.members().equals(member.members.digest)) {
            member.fail(new ExchangeException(
                    Kind.MISMATCH,
                    "Query '" + member.id() + "' has the members " + member.addresses() + " on " + member.members.self()
                            + ", but another node opened it with a different list or coordinator."));
        } else if (!peer.joined(origin, !join.reply())) {
            member.fail(new ExchangeException(
                    Kind.PEER_LOST, "Lost " + peer.address + ": it has restarted, and what it had received is gone."));
        }
    }

    private void open(RemoteMember peer, int rank, Message message, DeferredActions deferred) {
        if (message instanceof Message.OfStream ofStream) {
            member.registry.deliver(peer.address, ofStream, deferred);
        } else if (message instanceof Message.Progress) {
            member.watchdog.advancedElsewhere();
        } else if (message instanceof Message.Fail fail) {
            member.fail(QueryFailures.reported(fail), fail);
        } else if (rank != member.rank()) {
            fromOther(peer, rank, message, deferred);
        }
    }

    private void fromOther(RemoteMember peer, int rank, Message message, DeferredActions deferred) {
        MemberList members = member.members;
        if (message instanceof Message.Introduce introduce) {
            RemoteMember other = named(peer, introduce.rank());
            if (members.coordinates) {
                other.post(new Message.Introduce(rank), deferred);
            } else if (!other.hasJoined()) {
                other.sendJoin(deferred);
            }
        } else if (members.coordinator == null) {
            if (members.coordinates) {
                members.relay(peer, rank, message, deferred);
            }
            toAll(peer, rank, message, deferred);
        } else if (message instanceof Message.Relay relay) {
            viaCoordinator(members.coordinator, named(peer, relay.from()), relay.from(), relay.message(), deferred);
        } else if (peer.equals(members.coordinator)) {
            viaCoordinator(peer, peer, rank, message, deferred);
        } else if (message instanceof Message.Done) {
            peer.markDispensable();
            Message.Done ahead = doneDirectly(rank);
            if (ahead != null) {
                toAll(peer, rank, ahead, deferred);
            }
        }
    }

    /** The member that a message to or from the coordinator names. */
    private RemoteMember named(RemoteMember from, int rank) {
        MemberList members = member.members;
        RemoteMember other = rank == members.rank ? null : members.peer(rank);
        if (other == null || !(members.coordinates || from.equals(members.coordinator))) {
            throw new ExchangeException(
                    Kind.CORRUPT, "Member " + from.address + " broke the protocol: it spoke for another member.");
        }
        return other;
    }

    private void viaCoordinator(
            RemoteMember coordinator, RemoteMember from, int rank, Message message, DeferredActions deferred) {
        if (message instanceof Message.Done done) {
            synchronized (this) {
                doneThroughCoordinator.set(rank);
                if (doneThroughCoordinator.cardinality() == member.members.others.size()) {
                    coordinator.markDispensable();
                }
                if (done.toldDirectly().contains(member.rank()) && !doneDirectly.get(rank)) {
                    doneAhead.put(rank, done);
                    return;
                }
            }
        }
        toAll(from, rank, message, deferred);
    }

    private synchronized Message.@Nullable Done doneDirectly(int rank) {
        doneDirectly.set(rank);
        return doneAhead.remove(rank);
    }

    /** What a member says to all the others. */
    private void toAll(RemoteMember peer, int rank, Message message, DeferredActions deferred) {
        if (message instanceof Message.AllGather gather) {
            byte[] value = new byte[gather.value().remaining()];
            gather.value().duplicate().get(value);
            member.gathers.arrive(gather.name(), rank, value, deferred);
        } else if (message instanceof Message.SenderCount count) {
            member.registry.countSenders(count, deferred);
        } else if (message instanceof Message.Done done && !peer.isDone()) {
            member.registry.memberLeft(peer.address, done.closedEarly(), deferred);
            peer.markDone();
            if (!peer.equals(member.members.coordinator)) {
                peer.markDispensable();
            }
            member.gathers.memberLeft(rank, deferred);
            member.otherDone(deferred);
        }
    }

    void deliverLocal(Message message) {
        DeferredActions deferred = new DeferredActions();
        try {
            member.registry.deliver(member.members.self(), (Message.OfStream) message, deferred);
        } catch (RuntimeException | Error e) {
            fail(e);
        }
        deferred.run();
    }

    /** A query that has already ended drops the cause, so with assertions on, a fault of Tailrace's own is thrown too. */
    private void fail(Throwable cause) {
        member.fail(cause);
        assert !(cause instanceof IllegalStateException) : cause;
    }

    void lost(LinkOrigin origin, String clause) {
        for (RemoteMember peer : member.members.peers()) {
            if (peer.hasOrigin(origin) && !peer.isDispensable()) {
                member.fail(new ExchangeException(Kind.PEER_LOST, "Lost " + peer.address + ": " + clause + "."));
            }
        }
    }
}
