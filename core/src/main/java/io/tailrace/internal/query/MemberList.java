package io.tailrace.internal.query;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Message;
import io.tailrace.spec.Address;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A query's members as one of them sees them, with a {@link RemoteMember} for each that it reaches over the network.
 * Without pass-through that includes itself. The lists never change.
 */
final class MemberList {
    final List<Address> addresses;
    final int rank;
    final Digest digest;

    private final Map<Address, RemoteMember> peers = new LinkedHashMap<>();
    final List<RemoteMember> others;

    MemberList(NodeServices services, Digest query, List<Address> members, Consumer<ExchangeException> loss) {
        addresses = List.copyOf(members);
        rank = addresses.indexOf(services.address());
        if (rank < 0) {
            throw new IllegalArgumentException(
                    "This node, " + services.address() + ", is not among the query's members " + addresses + ".");
        }
        if (new HashSet<>(addresses).size() < addresses.size()) {
            throw new IllegalArgumentException("A query's members must be distinct, but they are " + addresses + ".");
        }
        digest = Digest.of(addresses.toString());
        RemoteMember.Sender sender = new RemoteMember.Sender(query, rank, digest);
        for (Address member : addresses) {
            if (!services.passThrough() || !member.equals(self())) {
                peers.put(member, new RemoteMember(services.network(), sender, member, loss));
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

    void tellOthers(Message message, DeferredActions deferred) {
        others.forEach(peer -> peer.post(message, deferred));
    }

    List<RemoteMember> absent() {
        return peers.values().stream().filter(peer -> !peer.hasJoined()).toList();
    }

    List<Address> unfinished() {
        return others.stream()
                .filter(peer -> !peer.isDone())
                .map(peer -> peer.address)
                .toList();
    }
}
