package io.tailrace.internal.query;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.Endpoint.Wait;
import io.tailrace.spec.Address;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A query's all-gathers on one member. One that can never complete fails by itself, and not the query. Thread-safe. */
final class AllGathers {
    /** The most that one member may send ahead, for all-gathers that this one has not called yet. */
    static final long MAX_EARLY_BYTES = 64 << 20;

    private static final int BYTES_PER_ENTRY = 256;

    private static final class Round {
        final byte[] @Nullable [] values;
        final CompletableFuture<List<byte[]>> result = new CompletableFuture<>();
        int count;

        Round(int members) {
            values = new byte[members][];
        }
    }

    private final List<Address> members;
    private final int self;

    @GuardedBy("this")
    private final Map<String, Round> rounds = new LinkedHashMap<>();

    @GuardedBy("this")
    private final Set<String> called = new HashSet<>();

    @GuardedBy("this")
    private final BitSet departed = new BitSet();

    @GuardedBy("this")
    private final long[] earlyBytes;

    AllGathers(List<Address> members, int self) {
        this.members = members;
        this.self = self;
        earlyBytes = new long[members.size()];
    }

    /** This member's own value. */
    synchronized CompletableFuture<List<byte[]>> call(String name, byte[] value, DeferredActions deferred) {
        if (!called.add(name)) {
            throw new IllegalStateException("This member has already given a value for all-gather '" + name + "'.");
        }
        Round round = rounds.computeIfAbsent(name, key -> new Round(members.size()));
        for (int rank = 0; rank < members.size(); rank++) {
            byte[] early = round.values[rank];
            earlyBytes[rank] -= early == null ? 0 : size(name, early);
        }
        add(name, round, self, value, deferred);
        departed.stream().forEach(rank -> failIfMissing(name, round, rank, deferred));
        return round.result;
    }

    synchronized void arrive(String name, int rank, byte[] value, DeferredActions deferred) {
        boolean early = !called.contains(name);
        earlyBytes[rank] += early ? size(name, value) : 0;
        if (earlyBytes[rank] > MAX_EARLY_BYTES) {
            throw new ExchangeException(
                    Kind.MEMORY,
                    "Member " + members.get(rank) + " has sent over " + MAX_EARLY_BYTES + " bytes for all-gathers that "
                            + members.get(self) + " has not called.");
        }
        Round round = early ? rounds.computeIfAbsent(name, key -> new Round(members.size())) : rounds.get(name);
        if (round != null && round.values[rank] == null) {
            add(name, round, rank, value, deferred);
        }
    }

    private long size(String name, byte[] value) {
        return BYTES_PER_ENTRY + 8L * members.size() + 2L * name.length() + value.length;
    }

    @GuardedBy("this")
    private void add(String name, Round round, int rank, byte[] value, DeferredActions deferred) {
        round.values[rank] = value;
        if (++round.count == members.size()) {
            rounds.remove(name);
            deferred.then(() -> round.result.complete(List.copyOf(Arrays.asList(round.values))));
        }
    }

    synchronized void memberLeft(int rank, DeferredActions deferred) {
        departed.set(rank);
        new LinkedHashMap<>(rounds).forEach((name, round) -> {
            if (round.values[self] != null) {
                failIfMissing(name, round, rank, deferred);
            }
        });
    }

    private synchronized void failIfMissing(String name, Round round, int rank, DeferredActions deferred) {
        if (round.values[rank] == null && rounds.remove(name) != null) {
            ExchangeException failure = new ExchangeException(
                    Kind.PEER_LOST,
                    "Member " + members.get(rank) + " left the query with no value for all-gather '" + name + "'.");
            deferred.then(() -> round.result.completeExceptionally(failure));
        }
    }

    synchronized void abort(ExchangeException failure, DeferredActions deferred) {
        rounds.values().forEach(round -> deferred.then(() -> round.result.completeExceptionally(failure)));
        rounds.clear();
    }

    synchronized List<Wait> waiting() {
        return rounds.entrySet().stream()
                .filter(round -> round.getValue().values[self] != null)
                .map(round ->
                        new Wait("all-gather '" + round.getKey() + "' waits for " + missing(round.getValue()), false))
                .toList();
    }

    private List<Address> missing(Round round) {
        return IntStream.range(0, members.size())
                .filter(rank -> round.values[rank] == null)
                .limit(3)
                .mapToObj(members::get)
                .toList();
    }
}
