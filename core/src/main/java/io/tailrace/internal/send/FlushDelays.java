package io.tailrace.internal.send;

import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.spec.Exchange;

/**
 * How long partly filled blocks may wait for more rows.
 *
 * @param quietNanos after the driver's last write
 * @param streamingNanos the same, for a driver that has been filling whole blocks. Its pause is most likely a wait for
 *     a core, and a flush would cost a short frame for every lane
 * @param blockedNanos while the budget is full. That is normal, but the receiver that blocks the writer may be waiting
 *     for what it has staged
 * @param busyNanos while writes keep coming, so that a lane that seldom gets a row is still flushed
 */
record FlushDelays(long quietNanos, long streamingNanos, long blockedNanos, long busyNanos) {
    private static final long USUAL_NANOS = 2_000_000;

    /** A flush makes a frame for every lane, so a wide fan-out waits longer before it gives up on filling them. */
    private static final long NANOS_PER_LANE = 20_000;

    static FlushDelays of(Exchange exchange) {
        long fanOut = NANOS_PER_LANE * Math.min(ExchangeKernels.lanes(exchange), 2048);
        long quiet = exchange.flushDelay().toNanos() + fanOut;
        long usual = USUAL_NANOS + fanOut;
        long streaming = quiet + 2 * Math.min(exchange.flushDelay().toNanos(), USUAL_NANOS);
        return new FlushDelays(quiet, streaming, Math.max(quiet, 10 * usual), Math.max(quiet, 100 * usual));
    }
}
