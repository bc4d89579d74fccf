package io.tailrace.internal.query;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.StreamId;
import io.tailrace.spec.Address;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A query's members as one of them sees them, with a {@link RemoteMember} for each that it reaches over the network.
 * Without pass-through that includes itself. The lists never change.
 */
final class MemberList {
    private static final int BYTES_PER_PEER = 256;
    private static final int BYTES_PER_MESSAGE = 64;

    final List<Address> addresses;
    final int rank;
    final Digest digest;

    private final Map<Address, RemoteMember> peers = new LinkedHashMap<>();
    final List<RemoteMember> others;

    /** The coordinator, unless there is none or this member is it. */
    final @Nullable RemoteMember coordinator;

    final boolean coordinates;

    MemberList(
            NodeServices services,
            Digest query,
            List<Address> members,
            @Nullable Address hub,
            Consumer<ExchangeException> loss) {
        addresses = List.copyOf(members);
        rank = addresses.indexOf(services.address());
        if (rank < 0) {
            throw new IllegalArgumentException(
                    "This node, " + services.address() + ", is not among the query's members " + addresses + ".");
        }
        if (new HashSet<>(addresses).size() < addresses.size()) {
            throw new IllegalArgumentException("A query's members must be distinct, but they are " + addresses + ".");
        }
        if (hub != null && !addresses.contains(hub)) {
            throw new IllegalArgumentException(
                    "The coordinator, " + hub + ", is not among the query's members " + addresses + ".");
        }
        digest = Digest.of(addresses + (hub == null ? "" : " under " + hub));
        RemoteMember.Sender sender = new RemoteMember.Sender(query, rank, digest);
        coordinates = self().equals(hub);
        RemoteMember via =
                hub == null || coordinates ? null : new RemoteMember(services.network(), sender, hub, loss, null);
        coordinator = via;
        for (int other = 0; other < addresses.size(); other++) {
            Address member = addresses.get(other);
            if (via != null && member.equals(hub)) {
                peers.put(member, via);
            } else if (!services.passThrough() || other != rank) {
                Message introduce = new Message.Introduce(other);
                Consumer<DeferredActions> introduction =
                        via == null || other == rank ? null : deferred -> via.post(introduce, deferred);
                peers.put(member, new RemoteMember(services.network(), sender, member, loss, introduction));
            }
        }
        others = peers.values().stream()
                .filter(peer -> !peer.address.equals(self()))
                .toList();
    }

    Address self() {
        return addresses.get(rank);
    }

    @Nullable
    RemoteMember peer(Address member) {
        return peers.get(member);
    }

    /** The member with a rank that was read from the network, and so may be out of range. */
    @Nullable
    RemoteMember peer(int claimedRank) {
        return claimedRank < addresses.size() ? peers.get(addresses.get(claimedRank)) : null;
    }

    Collection<RemoteMember> peers() {
        return peers.values();
    }

    /** Under a coordinator, by way of it. */
    void tellOthers(Message message, DeferredActions deferred) {
        if (coordinator != null) {
            coordinator.post(message, deferred);
        } else {
            others.forEach(peer -> peer.post(message, deferred));
        }
    }

    /** A DONE that the coordinator passes on may overtake a STOP, so those who may have had one get a DONE behind it too. */
    void tellDone(List<StreamId> closedEarly, DeferredActions deferred) {
        List<Integer> toldDirectly = new ArrayList<>();
        for (int other = 0; coordinator != null && other < addresses.size(); other++) {
            RemoteMember peer = peer(other);
            if (peer != null
                    && other != rank
                    && !peer.equals(coordinator)
                    && peer.postIfNeeded(new Message.Done(), deferred)) {
                toldDirectly.add(other);
            }
        }
        tellOthers(new Message.Done(toldDirectly, closedEarly), deferred);
    }

    /** The coordinator passes on to the rest what one member says to all. */
    void relay(RemoteMember from, int fromRank, Message message, DeferredActions deferred) {
        Message relayed = new Message.Relay(fromRank, message);
        others.stream().filter(peer -> !peer.equals(from)).forEach(peer -> peer.post(relayed, deferred));
    }

    /** Whether any member may yet come to join this one. */
    boolean awaitsJoins() {
        return peers.values().stream().anyMatch(peer -> !peer.hasJoined() && !peer.isDone());
    }

    /** Roughly the heap that it keeps for members that join late. A message for many is one object. */
    long heldBytes() {
        Set<Message> distinct = Collections.newSetFromMap(new IdentityHashMap<>());
        long bytes = 0;
        for (RemoteMember peer : peers.values()) {
            bytes += BYTES_PER_PEER;
            for (Message message : peer.held()) {
                bytes += Long.BYTES + (distinct.add(message) ? BYTES_PER_MESSAGE + contentBytes(message) : 0);
            }
        }
        return bytes;
    }

    private static long contentBytes(Message message) {
        if (message instanceof Message.Relay relay) {
            return contentBytes(relay.message());
        } else if (message instanceof Message.AllGather gather) {
            return 2L * gather.name().length() + gather.value().remaining();
        } else if (message instanceof Message.Fail fail) {
            long chars = fail.causes().stream().mapToLong(String::length).sum();
            return 2 * (chars + fail.text().length() + fail.code().length())
                    + fail.payload().remaining();
        } else if (message instanceof Message.Done done) {
            return 32L * (done.toldDirectly().size() + done.closedEarly().size());
        }
        return 0;
    }

    List<RemoteMember> absent() {
        return peers.values().stream().filter(RemoteMember::isAbsent).toList();
    }

    List<Address> unfinished() {
        return others.stream()
                .filter(peer -> !peer.isDone())
                .map(peer -> peer.address)
                .toList();
    }
}
