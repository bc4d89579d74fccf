package io.tailrace.internal.memory;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;

/**
 * Memory set aside for one sender or receiver, which no other query can take. Its owner keeps within it, but for an
 * oversized row, whose excess is charged to the query. Thread-safe.
 */
public final class Reservation implements BlockAllocator {
    private final QueryMemory query;
    private final BufferAllocator allocator;
    private final long bytes;
    private final Runnable release;
    private final AtomicBoolean released = new AtomicBoolean();

    Reservation(QueryMemory query, BufferAllocator allocator, long bytes, Runnable release) {
        this.query = query;
        this.allocator = allocator;
        this.bytes = bytes;
        this.release = release;
    }

    public long bytes() {
        return bytes;
    }

    public long allocatedBytes() {
        return allocator.getAllocatedMemory();
    }

    @Override
    public ArrowBuf allocate(int size) {
        return query.allocate(allocator, size);
    }

    /** Throws unless the query can take this block over. What is allocated beyond the reservation is the query's already. */
    public void checkRoomToRelease(Block block) {
        query.checkRoomFor(block.retainedBytes() - Math.max(0, allocatedBytes() - bytes));
    }

    /** Charges the block here. The result replaces it. */
    public Block adopt(Block block) {
        return block.moveTo(allocator);
    }

    /** Call once nothing more will be allocated or adopted. Buffers that are still held stay valid. */
    public void close() {
        if (released.compareAndSet(false, true)) {
            release.run();
        }
    }
}
