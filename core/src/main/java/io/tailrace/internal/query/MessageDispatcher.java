package io.tailrace.internal.query;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.transport.LinkOrigin;
import io.tailrace.internal.wire.DataHeader;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.MessageEnvelope;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * Dispatches an open query's incoming messages, after checking that each comes from the member that it names. Whatever
 * goes wrong fails this query, and neither the connection nor another query. Thread-safe.
 */
record MessageDispatcher(LocalMember member) {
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
                            + ", but another node opened it with a different list."));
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
        } else if (message instanceof Message.AllGather gather) {
            byte[] value = new byte[gather.value().remaining()];
            gather.value().duplicate().get(value);
            member.gathers.arrive(gather.name(), rank, value, deferred);
        } else if (message instanceof Message.Fail fail) {
            member.fail(new ExchangeException(fail.kind(), fail.text()), fail);
        } else if (message instanceof Message.Done && !peer.isDone() && rank != member.rank()) {
            member.registry.memberLeft(peer.address);
            peer.markDone();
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
            if (peer.hasOrigin(origin) && !peer.isDone()) {
                member.fail(new ExchangeException(Kind.PEER_LOST, "Lost " + peer.address + ": " + clause + "."));
            }
        }
    }
}
