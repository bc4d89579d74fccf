package io.tailrace.internal.query;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.transport.Afterwards;
import io.tailrace.internal.transport.Origin;
import io.tailrace.internal.wire.DataHeader;
import io.tailrace.internal.wire.Envelope;
import io.tailrace.internal.wire.Message;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * Dispatches an open query's incoming messages, after checking that each comes from the member that it names. Whatever
 * goes wrong fails this query, and neither the connection nor another query. Thread-safe.
 */
final class Mail {
    private final Member member;

    Mail(Member member) {
        this.member = member;
    }

    @Nullable
    ArrowBuf allocate(Origin origin, DataHeader header) {
        Peer peer = member.members.peer(header.from());
        try {
            return peer == null || !peer.speaksThrough(origin) ? null : member.registry.allocate(peer.address, header);
        } catch (RuntimeException | Error e) {
            fail(e);
            return null;
        }
    }

    void deliver(Origin origin, Envelope envelope, Afterwards afterBurst) {
        Peer peer = member.members.peer(envelope.from());
        Message message = envelope.message();
        if (message instanceof Message.Join join) {
            join(peer, origin, join);
        } else if (peer == null || !peer.speaksThrough(origin)) {
            message.discard();
        } else {
            Afterwards afterwards = new Afterwards();
            try {
                open(peer, envelope.from(), message, message instanceof Message.Data ? afterBurst : afterwards);
            } catch (RuntimeException | Error e) {
                fail(e);
            }
            afterwards.run();
        }
    }

    private void join(@Nullable Peer peer, Origin origin, Message.Join join) {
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

    private void open(Peer peer, int rank, Message message, Afterwards afterwards) {
        if (message instanceof Message.OfStream ofStream) {
            member.registry.deliver(peer.address, ofStream, afterwards);
        } else if (message instanceof Message.Progress) {
            member.watchdog.advancedElsewhere();
        } else if (message instanceof Message.Gather gather) {
            byte[] value = new byte[gather.value().remaining()];
            gather.value().duplicate().get(value);
            member.gathers.arrive(gather.name(), rank, value, afterwards);
        } else if (message instanceof Message.Fail fail) {
            member.fail(new ExchangeException(fail.kind(), fail.text()), fail);
        } else if (message instanceof Message.Done && !peer.isDone() && rank != member.rank()) {
            member.registry.memberLeft(peer.address);
            peer.markDone();
            member.gathers.memberLeft(rank, afterwards);
            member.otherDone(afterwards);
        }
    }

    void deliverLocal(Message message) {
        Afterwards afterwards = new Afterwards();
        try {
            member.registry.deliver(member.members.self(), (Message.OfStream) message, afterwards);
        } catch (RuntimeException | Error e) {
            fail(e);
        }
        afterwards.run();
    }

    /** A query that has already ended drops the cause, so with assertions on, a fault of Tailrace's own is thrown too. */
    private void fail(Throwable cause) {
        member.fail(cause);
        assert !(cause instanceof IllegalStateException) : cause;
    }

    void lost(Origin origin, String clause) {
        for (Peer peer : member.members.peers()) {
            if (peer.speaksThrough(origin) && !peer.isDone()) {
                member.fail(new ExchangeException(Kind.PEER_LOST, "Lost " + peer.address + ": " + clause + "."));
            }
        }
    }
}
