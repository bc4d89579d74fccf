package io.tailrace.internal.query;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.transport.Afterwards;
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
 * A query's members as one of them sees them, with a {@link Peer} for each that it reaches over the network. Without
 * pass-through that includes itself. The lists never change.
 */
final class Members {
    final List<Address> addresses;
    final int rank;
    final Digest digest;

    private final Map<Address, Peer> peers = new LinkedHashMap<>();
    private final List<Peer> others;

    Members(Services services, Digest query, List<Address> members, Consumer<ExchangeException> loss) {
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
        Peer.Sender sender = new Peer.Sender(query, rank, digest);
        for (Address member : addresses) {
            if (!services.passThrough() || !member.equals(self())) {
                peers.put(member, new Peer(services.network(), sender, member, loss));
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
    Peer peer(Address member) {
        return peers.get(member);
    }

    /** The member with a rank that was read from the network, and so may be out of range. */
    @Nullable
    Peer peer(int claimedRank) {
        return claimedRank < addresses.size() ? peers.get(addresses.get(claimedRank)) : null;
    }

    Collection<Peer> peers() {
        return peers.values();
    }

    List<Peer> others() {
        return others;
    }

    void tellOthers(Message message, Afterwards afterwards) {
        others.forEach(peer -> peer.post(message, afterwards));
    }

    List<Peer> absent() {
        return peers.values().stream().filter(peer -> !peer.hasJoined()).toList();
    }

    List<Address> unfinished() {
        return others.stream()
                .filter(peer -> !peer.isDone())
                .map(peer -> peer.address)
                .toList();
    }
}
