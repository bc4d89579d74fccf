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

    long exchangeBytes() {
        return totalBytes / 8 * 3;
    }

    /** The part of the exchanges' share that running and parked ones draw on. The rest is the node's pool of free buffers. */
    long sharedBytes() {
        return exchangeBytes() / 16 * 15;
    }

    /** The most of that for parked rows, which are on the heap. */
    long parkedBytes() {
        return Math.min(exchangeBytes() / 2, Runtime.getRuntime().maxMemory() / 4);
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
