package io.tailrace.internal.query;

import io.tailrace.internal.wire.Digest;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/**
 * The queries that a node has left, so that an id is not used twice and a member that comes late still learns how its
 * query ended. They are kept in two generations. The older is forgotten when the newer is a quarter of an hour old and
 * has {@link #MIN_IDS}, or is full. Not thread-safe.
 */
final class ClosedQueries {
    private static final long RETENTION_NANOS = Duration.ofMinutes(15).toNanos();
    private static final int MIN_IDS = 1 << 10;
    private static final int MAX_IDS = 1 << 17;
    private static final long MAX_HELD_BYTES = 64 << 20;

    private record Awaited(MemberList members, long bytes) {}

    /** The first 64 bits of each id's digest, sorted, so that a query costs 8 bytes. */
    private long[] newer = new long[16];

    private long[] older = new long[0];
    private int newerCount;
    private long newerSinceNanos;

    /** Those that a member may yet join, oldest first. */
    private final Map<Digest, Awaited> awaited = new LinkedHashMap<>();

    private long heldBytes;

    void add(Digest query, MemberList members, long nowNanos) {
        if (newerCount == MAX_IDS || (newerCount >= MIN_IDS && nowNanos - newerSinceNanos >= RETENTION_NANOS)) {
            older = Arrays.copyOf(newer, newerCount);
            newerCount = 0;
            awaited.keySet().stream().filter(id -> !contains(id)).toList().forEach(this::dropMembers);
        }
        newerSinceNanos = newerCount == 0 ? nowNanos : newerSinceNanos;
        newer = newerCount == newer.length ? Arrays.copyOf(newer, 2 * newerCount) : newer;
        int found = Arrays.binarySearch(newer, 0, newerCount, query.high());
        int place = found < 0 ? ~found : found;
        System.arraycopy(newer, place, newer, place + 1, newerCount++ - place);
        newer[place] = query.high();
        if (members.awaitsJoins()) {
            Awaited entry = new Awaited(members, members.heldBytes());
            awaited.put(query, entry);
            heldBytes += entry.bytes();
        }
        while (heldBytes > MAX_HELD_BYTES && awaited.size() > 1) {
            dropMembers(awaited.keySet().iterator().next());
        }
    }

    private void dropMembers(Digest query) {
        Awaited dropped = awaited.remove(query);
        heldBytes -= dropped == null ? 0 : dropped.bytes();
    }

    boolean contains(Digest query) {
        return Arrays.binarySearch(newer, 0, newerCount, query.high()) >= 0
                || Arrays.binarySearch(older, query.high()) >= 0;
    }

    Optional<MemberList> members(Digest query) {
        return Optional.ofNullable(awaited.get(query)).map(Awaited::members);
    }
}
