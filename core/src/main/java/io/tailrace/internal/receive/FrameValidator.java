package io.tailrace.internal.receive;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.memory.Reservation;
import io.tailrace.internal.wire.DataHeader;
import io.tailrace.internal.wire.Message;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import org.apache.arrow.memory.ArrowBuf;

/** Checks a frame against its sender's credit and the exchange's limits, and allocates for it. Not thread-safe. */
record FrameValidator(
        Exchange exchange, Reservation reservation, SenderStates senders, CreditLedger ledger, ReceiverLanes lanes) {
    /** A buffer for a payload that is about to be read from a socket. */
    ArrowBuf allocate(Address from, DataHeader header) {
        int capacity = BufferPool.capacityFor(header.bytes());
        check(from, header.label(), header.rows(), header.rawBytes());
        // Frames that overtook others have not been charged yet, so check the allocator as well as the ledger.
        senders.require(
                capacity <= header.label().charge() && reservation.allocatedBytes() + capacity <= ledger.allowedBytes(),
                from,
                "sent more than its credit");
        return reservation.allocate(header.bytes());
    }

    /** Returns the message's block, charged to the receiver. If it throws, the caller still owns the message. */
    Lane.Queued admit(Address from, Message.Data data, boolean local) {
        Message.Label label = data.label();
        Block block = data.block();
        check(from, label, block.rows(), block.rawBytes());
        if (local && exchange.partitioning() instanceof Partitioning.Broadcast && exchange.partitions() > 1) {
            // Other destinations share this block, and each must own the memory that it is charged for.
            block = block.copyInto(reservation.allocate(block.bytes()));
            data.discard();
        } else if (local) {
            block = reservation.adopt(block);
        }
        return new Lane.Queued(block, label.stream().sender(), label.charge(), label.oversized(), local);
    }

    void checkDemand(Address from, Message.Demand demand) {
        senders.require(
                senders.isOpen(demand.stream().sender()) && demand.oversizedBytes() <= largestRowCharge(),
                from,
                "asked for credit that it cannot use");
    }

    private void check(Address from, Message.Label label, int rows, int rawBytes) {
        int sender = label.stream().sender();
        senders.require(
                senders.isOpen(sender) && ledger.allows(sender, label.charge(), label.oversized()),
                from,
                "sent more than its credit");
        senders.require(
                lanes.isAddressable(label.lane())
                        && rows > 0
                        && rows <= exchange.batchRows()
                        && rawBytes <= (label.oversized() ? largestRowCharge() : ledger.largestFrameBytes),
                from,
                "sent a batch whose lane, row count or decoded size is out of range");
    }

    /** A row's block is a little larger than the row, and its buffer is rounded up. */
    private long largestRowCharge() {
        return exchange.maxRowBytes() + (exchange.maxRowBytes() >> 2) + (long) ledger.largestFrameBytes;
    }
}
