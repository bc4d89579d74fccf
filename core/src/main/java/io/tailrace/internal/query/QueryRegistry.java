package io.tailrace.internal.query;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.transport.InboundHandler;
import io.tailrace.internal.transport.LinkOrigin;
import io.tailrace.internal.wire.DataHeader;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.MessageEnvelope;
import io.tailrace.spec.Address;
import io.tailrace.spec.QueryOptions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * A node's open queries, and the latest of those that it has left, so that a member that comes late still learns how they
 * ended. A message for any other query is dropped, and costs no memory. Thread-safe.
 */
public final class QueryRegistry implements InboundHandler {

    private final Map<Digest, LocalMember> open = new ConcurrentHashMap<>();

    @GuardedBy("this")
    private final ClosedQueries left = new ClosedQueries();

    @GuardedBy("this")
    private boolean closed;

    @GuardedBy("this")
    private boolean draining;

    /** The queries that are open, or are being left. */
    @GuardedBy("this")
    private int unfinished;

    private final CompletableFuture<Void> drained = new CompletableFuture<>();

    /** It waits only if the query has a minimum that other queries must first give up. */
    public LocalMember open(NodeServices services, String id, List<Address> members, QueryOptions options) {
        MemoryReclaimer reclaimer = new MemoryReclaimer(services, id, options);
        while (true) {
            try {
                return openNow(services, id, members, options);
            } catch (ExchangeException tooFull) {
                reclaimer.makeRoom(open.values(), tooFull);
            }
        }
    }

    private LocalMember openNow(NodeServices services, String id, List<Address> members, QueryOptions options) {
        Digest digest = Digest.of(id);
        DeferredActions deferred = new DeferredActions();
        LocalMember member = null;
        synchronized (this) {
            boolean used = open.containsKey(digest) || left.contains(digest);
            if (closed) {
                throw new IllegalStateException("The node has been closed.");
            } else if (!draining && used) {
                throw new IllegalArgumentException("The query id '" + id + "' has been used before on this node.");
            } else if (!draining) {
                member = new LocalMember(services, id, digest, members, options);
                open.put(digest, member);
                unfinished++;
            } else if (!used) {
                turnAway(services, id, members, options, deferred);
            }
        }
        deferred.run();
        if (member == null) {
            throw new IllegalStateException("The node is draining, and opens no new query.");
        }
        member.start();
        return member;
    }

    /** Cancels a query that this node will never open, or its other members would wait out their start timeout. */
    @GuardedBy("this")
    private void turnAway(
            NodeServices services, String id, List<Address> addresses, QueryOptions options, DeferredActions deferred) {
        Digest digest = Digest.of(id);
        MemberList members = new MemberList(
                services, digest, addresses, options.coordinator().orElse(null), lost -> {});
        ExchangeException cause = new ExchangeException(
                ExchangeException.Kind.CANCELLED,
                "Query '" + id + "' was cancelled on " + members.self() + ": the node is draining.");
        Message.Fail report = QueryFailures.report(QueryFailures.beganAt(members.rank, cause), members.self());
        members.others.forEach(peer -> peer.fail(report, deferred));
        members.peers().forEach(peer -> peer.leave(deferred));
        left.add(digest, members, services.clock().nanoTime());
    }

    /** Leaves the query. A second call does nothing. */
    public void leave(LocalMember member) {
        synchronized (this) {
            if (!open.remove(member.digest, member)) {
                return;
            }
            left.add(member.digest, member.members, member.clock().nanoTime());
        }
        try {
            member.leave();
        } finally {
            synchronized (this) {
                unfinished--;
            }
            completeIfDrained();
        }
    }

    /** Opens no more queries. The future, which is the caller's own, completes when the last open one has been left. */
    public CompletableFuture<Void> drain() {
        synchronized (this) {
            draining = true;
        }
        completeIfDrained();
        return Waits.ownCopy(drained);
    }

    private void completeIfDrained() {
        synchronized (this) {
            if (!draining || unfinished > 0) {
                return;
            }
        }
        drained.complete(null);
    }

    /** Leaves every query, and opens no more. */
    public void close() {
        synchronized (this) {
            closed = true;
        }
        open.values().forEach(this::leave);
    }

    @Override
    public @Nullable ArrowBuf allocate(LinkOrigin origin, DataHeader header) {
        LocalMember member = open.get(header.query());
        return member == null ? null : member.dispatcher.allocate(origin, header);
    }

    @Override
    public void deliver(LinkOrigin origin, MessageEnvelope envelope, DeferredActions afterBurst) {
        LocalMember member = open.get(envelope.query());
        if (member != null) {
            member.dispatcher.deliver(origin, envelope, afterBurst);
        } else if (envelope.message() instanceof Message.Join join) {
            remembered(envelope.query())
                    .filter(members -> members.digest.equals(join.members()))
                    .map(members -> members.peer(envelope.from()))
                    .ifPresent(peer -> peer.joined(origin, !join.reply()));
        } else {
            envelope.message().discard();
        }
    }

    private synchronized Optional<MemberList> remembered(Digest query) {
        return left.members(query);
    }

    @Override
    public void lost(LinkOrigin origin, String clause) {
        open.values().forEach(member -> member.dispatcher.lost(origin, clause));
    }
}
