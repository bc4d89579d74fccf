package io.tailrace.internal.stored;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BufferPool;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;
import org.jspecify.annotations.Nullable;

/** What one writer or reader has reserved of its caller's allocator, with a pool whose idle buffers are part of that. */
final class StoredMemory implements BlockAllocator, AutoCloseable {
    private final String owner;
    private final BufferAllocator parent;
    private final BufferAllocator reserved;
    private final BufferPool pool;

    /** The owner's name starts with a capital. Beyond its reservation, only an oversized row is charged to the parent. */
    StoredMemory(String owner, BufferAllocator parent, long bytes, long idleBytes) {
        this.owner = owner;
        this.parent = parent;
        try {
            reserved = parent.newChildAllocator(owner, bytes + idleBytes, Long.MAX_VALUE);
        } catch (OutOfMemoryException e) {
            throw refusal(owner, parent, bytes + idleBytes, e);
        }
        pool = new BufferPool(idleBytes);
        pool.keepIdleBuffers(true);
    }

    /** How much to take: at least the minimum, and of the rest of what is wanted at most half of what is free. */
    static long share(String owner, BufferAllocator parent, long minimumBytes, long wantedBytes) {
        long free = parent.getHeadroom();
        if (free < minimumBytes) {
            throw refusal(owner, parent, minimumBytes, null);
        }
        return minimumBytes + Math.max(0, Math.min(wantedBytes - minimumBytes, (free - minimumBytes) / 2));
    }

    private static ExchangeException refusal(
            String owner, BufferAllocator parent, long neededBytes, @Nullable Throwable cause) {
        return new ExchangeException(
                ExchangeException.Kind.MEMORY,
                owner + " needs at least " + neededBytes + " bytes, but its allocator's limit leaves "
                        + Math.max(0, parent.getHeadroom()) + ".",
                cause);
    }

    @Override
    public ArrowBuf allocate(int bytes) {
        return allocate(reserved, bytes);
    }

    /** For a block that becomes the caller's batch, and so may outlive the reservation. */
    ArrowBuf allocateForCaller(int bytes) {
        return allocate(parent, bytes);
    }

    private ArrowBuf allocate(BufferAllocator from, int bytes) {
        try {
            return pool.allocate(from, bytes);
        } catch (OutOfMemoryException e) {
            throw exhausted(e);
        }
    }

    ExchangeException exhausted(OutOfMemoryException cause) {
        return new ExchangeException(
                ExchangeException.Kind.MEMORY,
                owner + " needs more memory than its allocator allows, which holds " + parent.getAllocatedMemory()
                        + " bytes.",
                cause);
    }

    @Override
    public void close() {
        pool.keepIdleBuffers(false);
        reserved.close();
    }
}
