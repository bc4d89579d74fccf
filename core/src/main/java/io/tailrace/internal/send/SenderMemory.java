package io.tailrace.internal.send;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.memory.QueryMemory;
import io.tailrace.internal.memory.Reservation;
import io.tailrace.spec.Exchange;

/**
 * A sender's memory, and how it is divided. Blocks shrink as the fan-out grows, so the total does not depend on it.
 *
 * @param reservation all of it
 * @param blockBytes the size of the slabs in which rows are staged
 * @param limitBytes the part for slabs and unacknowledged blocks; the rest is for encoding
 * @param writers how many drivers share it
 */
record SenderMemory(Reservation reservation, int blockBytes, long limitBytes, int writers) {
    /** Below this a sender works, but its blocks are too small to be efficient. */
    private static final long MIN_USEFUL_BYTES = 256 << 10;

    /** For each lane, one block being filled and one on its way. */
    private static final int BLOCKS_PER_LANE = 2;

    private static final int BLOCKS_FOR_ENCODING = 3;

    static SenderMemory reserve(QueryMemory memory, Exchange exchange, BlockLayout layout, int sender, int writers) {
        String owner = "Sender " + sender + " of exchange '" + exchange.name() + "'";
        int leastBlock = ExchangeKernels.minFrameBytes(layout);
        long minBytes = (long) leastBlock * writers * (BLOCKS_PER_LANE + BLOCKS_FOR_ENCODING);
        long allowed = exchange.sinkBufferBytes();
        if (minBytes > allowed) {
            throw new ExchangeException(
                    Kind.MEMORY,
                    owner + " needs a buffer of at least " + minBytes + " bytes, but the exchange allows " + allowed
                            + ".");
        }
        Reservation reservation =
                memory.reserve(owner, Math.max(minBytes, Math.min(MIN_USEFUL_BYTES, allowed)), allowed, 0);
        return divide(reservation, exchange, layout, writers);
    }

    /** Divides the reservation as it is now. */
    static SenderMemory divide(Reservation reservation, Exchange exchange, BlockLayout layout, int writers) {
        int leastBlock = ExchangeKernels.minFrameBytes(layout);
        long blocks = ((long) BLOCKS_PER_LANE * ExchangeKernels.lanes(exchange) + BLOCKS_FOR_ENCODING) * writers;
        int share = BufferPool.capacityWithin(reservation.bytes() / blocks);
        int blockBytes = Math.max(leastBlock, Math.min(share, ExchangeKernels.frameBytes(exchange, layout)));
        long limit = reservation.bytes() - (long) BLOCKS_FOR_ENCODING * writers * blockBytes;
        return new SenderMemory(reservation, blockBytes, limit, writers);
    }
}
