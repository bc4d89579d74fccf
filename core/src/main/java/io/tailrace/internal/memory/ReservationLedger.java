package io.tailrace.internal.memory;

/**
 * The bytes reserved out of one memory limit. Every sender and receiver gets its minimum or is refused. Beyond that
 * each gets a share of at most a quarter of the limit, so that early ones cannot starve later ones, and consumers have
 * room for the batches that they keep. Not thread-safe.
 */
final class ReservationLedger {
    private final long limitBytes;
    private long reservedBytes;
    private long spareBytes;

    ReservationLedger(long limitBytes) {
        this.limitBytes = limitBytes;
    }

    long free() {
        return limitBytes - reservedBytes;
    }

    /** How much more than this minimum the next one to open may have. */
    long spareBeyond(long minimumBytes) {
        return spareWithin(limitBytes, minimumBytes);
    }

    long reservedBytes() {
        return reservedBytes;
    }

    /** The same, as if the limit were so many bytes. */
    long spareWithin(long bytes, long minimumBytes) {
        long left = Math.min(bytes / 4 - spareBytes, bytes / 2 - reservedBytes - minimumBytes);
        return Math.max(0, left / 2);
    }

    void add(long minimumBytes, long spare) {
        reservedBytes += minimumBytes + spare;
        spareBytes += spare;
    }
}
