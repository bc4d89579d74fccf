package io.tailrace.internal.memory;

import com.google.errorprone.annotations.concurrent.GuardedBy;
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

    /** What no other query can take. The node's ledger has all of it, and of the reservations only what is beyond it. */
    private final long guaranteedBytes;

    QueryMemory(NodeMemory node, String id, BufferAllocator allocator, long guaranteedBytes) {
        this.node = node;
        this.id = id;
        this.allocator = allocator;
        this.guaranteedBytes = guaranteedBytes;
        ledger = new ReservationLedger(allocator.getLimit());
    }

    public long guaranteedBytes() {
        return guaranteedBytes;
    }

    /** What it holds beyond its guaranteed minimum. */
    public long excessBytes() {
        return Math.max(0, allocator.getAllocatedMemory() - guaranteedBytes);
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
            long free = free();
            if (needed > free) {
                throw refusal(owner, needed, free, null);
            }
            Reservation.Terms terms = new Reservation.Terms(owner, minimumBytes, wantedBytes, needed);
            long spare = spare(terms, free);
            BufferAllocator reserved;
            try {
                reserved = allocator.newChildAllocator(owner, minimumBytes + spare, Long.MAX_VALUE);
            } catch (OutOfMemoryException e) {
                throw refusal(owner, needed, allocator.getHeadroom(), e);
            }
            addToLedgers(needed, spare);
            return new Reservation(this, terms, reserved);
        }
    }

    @GuardedBy("node")
    private long free() {
        long unused = Math.max(0, guaranteedBytes - ledger.reservedBytes());
        return Math.min(Math.min(ledger.free(), Math.max(0, node.ledger.free()) + unused), headroom());
    }

    /** Within the guarantee it does not matter that a neighbour has overdrawn the node. */
    private long headroom() {
        return Math.max(allocator.getHeadroom(), guaranteedBytes - allocator.getAllocatedMemory());
    }

    /** Buffers stay well within a guarantee, or they would leave none of it for the batches that drivers hold. */
    @GuardedBy("node")
    private long spare(Reservation.Terms terms, long free) {
        long needed = terms.neededBytes();
        long offered = guaranteedBytes > 0
                ? ledger.spareWithin(guaranteedBytes, needed)
                : Math.min(ledger.spareBeyond(needed), node.ledger.spareBeyond(needed));
        return Math.max(
                0, Math.min(Math.min(terms.wantedBytes() - terms.minimumBytes(), offered), (free - needed) / 2));
    }

    /**
     * An allocator to replace a reservation's, of the size that it would get if it opened now; or null unless that is
     * half as large again. An Arrow allocator's reservation cannot change.
     */
    @Nullable
    BufferAllocator enlarge(Reservation.Terms terms, BufferAllocator old) {
        synchronized (node) {
            node.sweep();
            long spare = old.getInitReservation() - terms.minimumBytes();
            addToLedgers(-terms.neededBytes(), -spare);
            try {
                long offered = spare(terms, free());
                if (terms.minimumBytes() + offered < old.getInitReservation() / 2 * 3) {
                    return null;
                }
                BufferAllocator larger =
                        allocator.newChildAllocator(terms.owner(), terms.minimumBytes() + offered, Long.MAX_VALUE);
                spare = offered;
                node.retire(old);
                return larger;
            } catch (OutOfMemoryException takenMeanwhile) {
                return null;
            } finally {
                addToLedgers(terms.neededBytes(), spare);
            }
        }
    }

    void release(Reservation.Terms terms, BufferAllocator reserved) {
        addToLedgers(-terms.neededBytes(), terms.minimumBytes() - reserved.getInitReservation());
        node.retire(reserved);
    }

    private void addToLedgers(long minimumBytes, long spare) {
        synchronized (node) {
            long before = Math.max(guaranteedBytes, ledger.reservedBytes());
            ledger.add(minimumBytes, spare);
            if (guaranteedBytes == 0) {
                node.ledger.add(minimumBytes, spare);
            } else {
                node.ledger.add(Math.max(guaranteedBytes, ledger.reservedBytes()) - before, 0);
            }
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
        if (headroom() < Math.max(0, bytes)) {
            throw exhausted(null);
        }
    }

    /** Whether it was this query's limit or its node's that refused, and not that of some allocator of the caller's. */
    public boolean hasRefused(OutOfMemoryException failure) {
        return failure.getOutcomeDetails()
                .map(details -> details.getFailedAllocator())
                .filter(refuser -> refuser.equals(allocator) || refuser.equals(node.allocator))
                .isPresent();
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
