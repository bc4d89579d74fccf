package io.tailrace.flight.internal;

/** A gateway's memory: half for batches on their way in, three eighths for the exchanges, and an eighth for streams. */
public record GatewayBudget(long totalBytes) {
    private static final long MIN_BYTES = 32 << 20;

    public GatewayBudget {
        if (totalBytes < MIN_BYTES) {
            throw new IllegalArgumentException("The gateway needs 32M of memory or more.");
        }
    }

    long incomingBytes() {
        return totalBytes / 2;
    }

    /** The largest message, which gRPC counts in an int. */
    int messageBytes() {
        return (int) Math.min(incomingBytes() / 2, Integer.MAX_VALUE - 1024);
    }

    public long exchangeBytes() {
        return totalBytes / 8 * 3;
    }

    /** What gRPC holds for a stream that is not moving: a sender's window, or the batch that a reader has yet to take. */
    int streamBytes() {
        return (int) Math.max(256 << 10, Math.min(totalBytes / 2048, 2 << 20));
    }

    /** The most streams at once. Each has a thread. */
    int streams() {
        return (int) Math.min(totalBytes / 8 / streamBytes(), 4096);
    }
}
