package io.tailrace.internal.wire;

/** One sender's rows for one receiver, by their indexes and the {@link #exchangeKey} of their exchange. */
public record StreamId(long exchange, int sender, int receiver) {
    /** The first 64 bits of the {@link Digest} of the exchange's name. */
    public static long exchangeKey(String name) {
        return Digest.of(name).high();
    }
}
