package io.tailrace.internal.wire;

/**
 * One sender's rows for one receiver, within a query.
 *
 * @param exchange the first 64 bits of the {@link Digest} of the exchange's name
 * @param sender the sender's index
 * @param receiver the receiver's index
 */
public record StreamId(long exchange, int sender, int receiver) {
    public static long exchangeKey(String name) {
        return Digest.of(name).high();
    }
}
