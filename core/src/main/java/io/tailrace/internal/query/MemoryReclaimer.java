package io.tailrace.internal.query;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.transport.HeartbeatTimeouts;
import io.tailrace.spec.QueryOptions;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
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

    /**
     * Returns when it is worth trying again. Throws if room cannot be made, or has not been in time.
     *
     * <p>It counts what stays, and not what is free, so that memory on its way back is never missed: whatever a failed or
     * closed query holds will return without another victim.
     */
    void makeRoom(Collection<LocalMember> open, ExchangeException refusal) {
        long lackingBytes = options.minMemoryBytes() - services.memory().capacityBytes();
        long finishedBytes = 0;
        Map<LocalMember, Long> running = new LinkedHashMap<>();
        for (LocalMember member : open) {
            if (!member.hasFailed()) {
                long excessBytes = member.memory().excessBytes();
                lackingBytes += member.memory().guaranteedBytes() + excessBytes;
                if (member.outcome().isDone()) {
                    finishedBytes += excessBytes; // It has succeeded, so it can only be waited for.
                } else if (excessBytes > 0) {
                    running.put(member, excessBytes);
                }
            }
        }
        long reclaimableBytes =
                running.values().stream().mapToLong(Long::longValue).sum();
        if (lackingBytes > reclaimableBytes + finishedBytes) {
            long mostBytes = options.minMemoryBytes() - (lackingBytes - reclaimableBytes - finishedBytes);
            throw refuse(
                    "its node's memory limit and the minimums of other queries leave " + Math.max(0, mostBytes),
                    refusal);
        } else if (services.clock().nanoTime() - startNanos
                > options.startTimeout().toNanos()) {
            List<String> holders = open.stream()
                    .filter(member -> member.outcome().isDone())
                    .limit(3)
                    .map(LocalMember::id)
                    .toList();
            throw refuse(
                    "after " + HeartbeatTimeouts.format(options.startTimeout())
                            + " it is still held by queries that have ended"
                            + (holders.isEmpty() ? "" : ", such as " + holders) + ": close them and their batches",
                    refusal);
        }
        if (lackingBytes > 0 && lackingBytes <= reclaimableBytes) {
            Map.Entry<LocalMember, Long> greediest = Collections.max(running.entrySet(), Map.Entry.comparingByValue());
            LocalMember victim = greediest.getKey();
            victim.fail(new ExchangeException(
                    Kind.MEMORY,
                    "Query '" + victim.id() + "' held " + greediest.getValue()
                            + " bytes beyond its minimum, and its node needed them for the minimum of query '" + id
                            + "'."));
        }
        try {
            services.clock().await(new CompletableFuture<>(), POLL_NANOS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw refusal;
        }
    }

    private ExchangeException refuse(String reason, ExchangeException refusal) {
        return new ExchangeException(
                Kind.MEMORY,
                "Query '" + id + "' needs a minimum of " + options.minMemoryBytes() + " bytes, but " + reason + ".",
                refusal.getCause());
    }
}
