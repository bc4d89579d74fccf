package io.tailrace.internal.receive;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.memory.QueryMemory;
import io.tailrace.internal.memory.Reservation;
import io.tailrace.internal.sort.BlockMerger;
import io.tailrace.spec.Exchange;

/** Works out how much memory a receiver needs, and reserves it. */
final class ReceiverMemory {
    /** Room is kept for this many drivers to hold a batch each. More may, out of what the query has free. */
    private static final int MAX_RESERVED_BATCHES = 4;

    private ReceiverMemory() {}

    /**
     * A plain receiver can work with one frame. A merging one needs a frame for each sender, and as much again for the
     * blocks in the merge, which count toward its limit although the query holds them. With open senders it can
     * work with one frame, and the blocks in the merge are the query's concern alone.
     */
    static Reservation reserve(QueryMemory memory, Exchange exchange, int receiver, int frameBytes) {
        String owner = "Receiver " + receiver + " of exchange '" + exchange.name() + "'";
        long queuedBytes = (long) frameBytes
                * (exchange.isMerging() ? Math.max(1, exchange.senders().size()) : 1);
        long inMergeBytes = exchange.isMerging() ? queuedBytes : 0;
        if (queuedBytes + inMergeBytes > exchange.receiverBufferBytes()) {
            throw new ExchangeException(
                    Kind.MEMORY,
                    owner + " needs a buffer of at least " + (queuedBytes + inMergeBytes) + " bytes, but the exchange "
                            + "allows " + exchange.receiverBufferBytes() + ".");
        }
        int held = exchange.isMerging()
                ? BlockMerger.WORKING_BLOCKS
                : Math.min(exchange.driversPerReceiver(), MAX_RESERVED_BATCHES);
        long heldBytes = (long) frameBytes * held;
        return memory.reserve(
                owner, queuedBytes, exchange.receiverBufferBytes() - inMergeBytes, inMergeBytes + heldBytes);
    }
}
