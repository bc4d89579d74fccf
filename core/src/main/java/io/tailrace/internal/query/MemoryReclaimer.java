package io.tailrace.internal.query;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.spec.QueryOptions;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Makes room on a full node for one query's guaranteed minimum, by failing those that are furthest beyond theirs. */
final class MemoryReclaimer {
    /** Arrow tells nobody when a buffer is freed. */
    private static final long POLL_NANOS = 2_000_000;

    private final NodeServices services;
    private final String id;
    private final QueryOptions options;
    private final long startNanos;

    MemoryReclaimer(NodeServices services, String id, QueryOptions options) {
        this.services = services;
        this.id = id;
        this.options = options;
        startNanos = services.clock().nanoTime();
    }

    /** Returns when it is worth trying again. Throws the refusal if room cannot be made, or has not been in time. */
    void makeRoom(Collection<LocalMember> open, ExchangeException refusal) {
        Map<LocalMember, Long> excess = new LinkedHashMap<>();
        long lacking = options.minMemoryBytes() - services.memory().freeOrLeavingBytes();
        for (LocalMember member : open) {
            if (member.hasFailed()) {
                lacking -= member.memory().chargedBytes();
            } else if (member.memory().excessBytes() > 0) {
                excess.put(member, member.memory().excessBytes());
            }
        }
        if (lacking > excess.values().stream().mapToLong(Long::longValue).sum()
                || services.clock().nanoTime() - startNanos
                        > options.startTimeout().toNanos()) {
            throw refusal;
        }
        if (lacking > 0) {
            Map.Entry<LocalMember, Long> greediest = Collections.max(excess.entrySet(), Map.Entry.comparingByValue());
            greediest
                    .getKey()
                    .fail(new ExchangeException(
                            Kind.MEMORY,
                            "Query '" + greediest.getKey().id() + "' held " + greediest.getValue()
                                    + " bytes beyond its minimum, and its node needed them for the minimum of query '"
                                    + id + "'."));
        }
        try {
            services.clock().await(new CompletableFuture<>(), POLL_NANOS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw refusal;
        }
    }
}
