package io.tailrace.internal.memory;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;

/**
 * Memory set aside for one sender or receiver, which no other query can take. Its owner keeps within it, but for an
 * oversized row, whose excess is charged to the query. Thread-safe.
 */
public final class Reservation implements BlockAllocator {
    /** What was asked of {@link QueryMemory#reserve}. What is needed is the minimum and the room for held batches. */
    record Terms(String owner, long minimumBytes, long wantedBytes, long neededBytes) {}

    private final QueryMemory query;
    private final Terms terms;

    /** Replaced only under the lock, which is also held to allocate, because a replaced one closes once it is empty. */
    private volatile BufferAllocator allocator;

    @GuardedBy("this")
    private boolean released;

    Reservation(QueryMemory query, Terms terms, BufferAllocator allocator) {
        this.query = query;
        this.terms = terms;
        this.allocator = allocator;
    }

    public long bytes() {
        return allocator.getInitReservation();
    }

    /** Returns whether {@link #bytes} has grown, which it can if it is less than was wanted. */
    public synchronized boolean grow() {
        BufferAllocator larger = released || bytes() >= terms.wantedBytes() ? null : query.enlarge(terms, allocator);
        if (larger != null) {
            allocator = larger;
        }
        return larger != null;
    }

    public synchronized long allocatedBytes() {
        return allocator.getAllocatedMemory();
    }

    @Override
    public synchronized ArrowBuf allocate(int size) {
        return query.allocate(allocator, size);
    }

    /** Throws unless the query can take this block over. What is allocated beyond the reservation is the query's already. */
    public void checkRoomToRelease(Block block) {
        query.checkRoomFor(block.retainedBytes() - Math.max(0, allocatedBytes() - bytes()));
    }

    /** Charges the block here. The result replaces it. */
    public synchronized Block adopt(Block block) {
        return block.moveTo(allocator);
    }

    /** Call once nothing more will be allocated or adopted. Buffers that are still held stay valid. */
    public synchronized void close() {
        if (!released) {
            released = true;
            query.release(terms, allocator);
        }
    }
}
