package io.tailrace.internal.query;

import io.tailrace.internal.wire.Digest;
import java.time.Duration;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/**
 * The queries that a node has left, so that an id is not used twice and a member that comes late still learns how its
 * query ended. Each is kept for a quarter of an hour, and the latest for any time, within bounds. Not thread-safe.
 */
final class ClosedQueries {
    private static final long RETENTION_NANOS = Duration.ofMinutes(15).toNanos();
    private static final int MIN_IDS = 1 << 10;
    private static final int MAX_IDS = 1 << 17;
    private static final long MAX_HELD_BYTES = 64 << 20;

    private record Awaited(MemberList members, long bytes) {}

    /** When each was left, oldest first. */
    private final Map<Digest, Long> leftNanos = new LinkedHashMap<>();

    /** Those that a member may yet join, oldest first. */
    private final Map<Digest, Awaited> awaited = new LinkedHashMap<>();

    private long heldBytes;

    void add(Digest query, MemberList members, long nowNanos) {
        leftNanos.put(query, nowNanos);
        if (members.awaitsJoins()) {
            Awaited entry = new Awaited(members, members.heldBytes());
            awaited.put(query, entry);
            heldBytes += entry.bytes();
        }
        while (heldBytes > MAX_HELD_BYTES && awaited.size() > 1) {
            dropMembers(awaited.keySet().iterator().next());
        }
        Iterator<Map.Entry<Digest, Long>> oldestFirst = leftNanos.entrySet().iterator();
        while (leftNanos.size() > MIN_IDS) {
            Map.Entry<Digest, Long> oldest = oldestFirst.next();
            if (leftNanos.size() <= MAX_IDS && nowNanos - oldest.getValue() < RETENTION_NANOS) {
                break;
            }
            dropMembers(oldest.getKey());
            oldestFirst.remove();
        }
    }

    private void dropMembers(Digest query) {
        Awaited dropped = awaited.remove(query);
        heldBytes -= dropped == null ? 0 : dropped.bytes();
    }

    boolean contains(Digest query) {
        return leftNanos.containsKey(query);
    }

    Optional<MemberList> members(Digest query) {
        return Optional.ofNullable(awaited.get(query)).map(Awaited::members);
    }
}
