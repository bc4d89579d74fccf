package io.tailrace.internal.memory;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.block.BlockAllocator;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;
import org.jspecify.annotations.Nullable;

/** One query's memory on one node: its reservations, and the batches that its drivers hold. Thread-safe. */
public final class QueryMemory implements BlockAllocator {
    private final NodeMemory node;
    private final String id;
    private final BufferAllocator allocator;
    private final AtomicInteger users = new AtomicInteger(1);

    /** Guarded by the node's memory. */
    private final ReservationLedger ledger;

    QueryMemory(NodeMemory node, String id, long limitBytes) {
        this.node = node;
        this.id = id;
        allocator = node.allocator.newChildAllocator("query " + id, 0, limitBytes);
        ledger = new ReservationLedger(limitBytes);
    }

    public BufferAllocator allocator() {
        return allocator;
    }

    /**
     * Sets memory aside for a sender or a receiver.
     *
     * @param owner names it, starting with a capital
     * @param minimumBytes what it cannot work without
     * @param wantedBytes what it can use
     * @param heldBytes room that is kept, but not allocated, for the batches that its drivers are working on
     * @throws ExchangeException with the amount needed, if the minimum is not there
     */
    public Reservation reserve(String owner, long minimumBytes, long wantedBytes, long heldBytes) {
        long needed = minimumBytes + heldBytes;
        synchronized (node) {
            node.sweep();
            long free = Math.min(Math.min(ledger.free(), node.ledger.free()), allocator.getHeadroom());
            if (needed > free) {
                throw refusal(owner, needed, free, null);
            }
            long offered = Math.min(ledger.spareBeyond(needed), node.ledger.spareBeyond(needed));
            long spare = Math.max(0, Math.min(Math.min(wantedBytes - minimumBytes, offered), (free - needed) / 2));
            BufferAllocator reserved;
            try {
                reserved = allocator.newChildAllocator(owner, minimumBytes + spare, Long.MAX_VALUE);
            } catch (OutOfMemoryException e) {
                throw refusal(owner, needed, allocator.getHeadroom(), e);
            }
            addToLedgers(needed, spare);
            return new Reservation(this, reserved, minimumBytes + spare, () -> {
                addToLedgers(-needed, -spare);
                node.retire(reserved);
            });
        }
    }

    private void addToLedgers(long minimumBytes, long spare) {
        synchronized (node) {
            ledger.add(minimumBytes, spare);
            node.ledger.add(minimumBytes, spare);
        }
    }

    private ExchangeException refusal(String owner, long needed, long free, @Nullable Throwable cause) {
        return new ExchangeException(
                Kind.MEMORY,
                owner + " needs at least " + needed + " bytes, but the memory limits of query '" + id
                        + "' and its node leave " + Math.max(0, free) + ".",
                cause);
    }

    @Override
    public ArrowBuf allocate(int bytes) {
        return allocate(allocator, bytes);
    }

    ArrowBuf allocate(BufferAllocator owner, int bytes) {
        try {
            return node.pool.allocate(owner, bytes);
        } catch (OutOfMemoryException e) {
            throw exhausted(e);
        }
    }

    /** Returns the reservations of senders and receivers whose last buffer has been freed since they closed. */
    public void sweep() {
        node.sweep();
    }

    /** A block that changed owner may have taken the query past its limit, which makes its headroom negative. */
    void checkRoomFor(long bytes) {
        if (allocator.getHeadroom() < Math.max(0, bytes)) {
            throw exhausted(null);
        }
    }

    /** The failure of a query that has reached a limit. */
    public ExchangeException exhausted(@Nullable Throwable cause) {
        boolean own = allocator.getLimit() - allocator.getAllocatedMemory() <= node.allocator.getHeadroom();
        return new ExchangeException(
                Kind.MEMORY,
                "Query '" + id + "' holds " + allocator.getAllocatedMemory() + " bytes and needs more than "
                        + (own ? "its memory limit" : "its node's memory limit") + " allows.",
                cause);
    }

    /** Adds a user who may still allocate while the query closes. Each user calls {@link #close} once. */
    public void retain() {
        users.incrementAndGet();
    }

    /** Buffers that are still held stay valid. The allocator closes after the last user and the last buffer. */
    public void close() {
        if (users.decrementAndGet() == 0) {
            node.closeQuery(allocator);
        }
    }
}
