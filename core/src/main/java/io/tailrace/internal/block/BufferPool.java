package io.tailrace.internal.block;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.ForeignAllocation;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.memory.util.MemoryUtil;

/**
 * Off-heap buffers for blocks, accounted in an Arrow allocator. Arrow's own buffers round up to a power of two and come
 * from fresh pages; these waste at most an eighth, and the one freed last, still in cache, is used first. Thread-safe.
 */
public final class BufferPool {
    private static final int MIN_BYTES = 256;
    private static final int MIN_POOLED_BYTES = 4 << 10;
    private static final int MAX_POOLED_BYTES = 1 << 20;

    private final long idleLimitBytes;

    @GuardedBy("this")
    private final Map<Integer, ArrayDeque<Long>> idle = new HashMap<>();

    @GuardedBy("this")
    private long idleBytes;

    @GuardedBy("this")
    private long lentBytes;

    @GuardedBy("this")
    private boolean keeping;

    public BufferPool(long idleLimitBytes) {
        this.idleLimitBytes = idleLimitBytes;
    }

    /** The memory that a buffer of this size retains. Peers must agree on it, because credit is counted in it. */
    public static int capacityFor(int bytes) {
        if (bytes <= MIN_BYTES) {
            return MIN_BYTES;
        }
        int step = Integer.highestOneBit(bytes - 1) >> 3;
        return (bytes + step - 1) & -step;
    }

    /** The largest capacity that is at most {@code bytes}, or the smallest that there is. */
    public static int capacityWithin(long bytes) {
        int bounded = (int) Math.max(MIN_BYTES, Math.min(bytes, 1 << 30));
        return bounded & -(Integer.highestOneBit(bounded) >> 3);
    }

    /**
     * Returns a buffer of {@link #capacityFor} bytes with undefined contents, which the caller owns.
     *
     * @throws OutOfMemoryException if the allocator refuses
     */
    public ArrowBuf allocate(BufferAllocator owner, int bytes) {
        int capacity = capacityFor(bytes);
        Pooled pooled = new Pooled(capacity, take(capacity));
        try {
            return owner.wrapForeignAllocation(pooled);
        } catch (RuntimeException e) {
            pooled.release0();
            throw e;
        }
    }

    /** While false, freed buffers go back to the system, as do those that are idle now. */
    public synchronized void keepIdleBuffers(boolean keep) {
        keeping = keep;
        if (!keep) {
            freeIdle();
        }
    }

    /** What {@link #tryLend} would give now. */
    public synchronized long lendableBytes() {
        return idleLimitBytes / 2 - lentBytes;
    }

    /** Gives up some of the room for idle buffers, to memory that belongs to no query. The pool keeps at least half. */
    public synchronized boolean tryLend(long bytes) {
        if (bytes > lendableBytes()) {
            return false;
        }
        lentBytes += bytes;
        if (idleBytes + lentBytes > idleLimitBytes) {
            freeIdle();
        }
        return true;
    }

    public synchronized void takeBack(long bytes) {
        lentBytes -= bytes;
    }

    @GuardedBy("this")
    private void freeIdle() {
        idle.values().forEach(addresses -> addresses.forEach(MemoryUtil::freeMemory));
        idle.clear();
        idleBytes = 0;
    }

    private long take(int capacity) {
        if (isPooled(capacity)) {
            synchronized (this) {
                ArrayDeque<Long> addresses = idle.get(capacity);
                if (addresses != null && !addresses.isEmpty()) {
                    idleBytes -= capacity;
                    return addresses.pop();
                }
                // A pool that is nearly full of other sizes was filled by work that has ended.
                if (idleBytes + lentBytes > idleLimitBytes - idleLimitBytes / 8) {
                    freeIdle();
                }
            }
        }
        try {
            return MemoryUtil.allocateMemory(capacity);
        } catch (OutOfMemoryError e) {
            throw new OutOfMemoryException("The system refused " + capacity + " bytes.", e);
        }
    }

    private void give(int capacity, long address) {
        if (isPooled(capacity)) {
            synchronized (this) {
                if (keeping && idleBytes + lentBytes + capacity <= idleLimitBytes) {
                    idle.computeIfAbsent(capacity, key -> new ArrayDeque<>()).push(address);
                    idleBytes += capacity;
                    return;
                }
            }
        }
        MemoryUtil.freeMemory(address);
    }

    private static boolean isPooled(int capacity) {
        return capacity >= MIN_POOLED_BYTES && capacity <= MAX_POOLED_BYTES;
    }

    private final class Pooled extends ForeignAllocation {
        private boolean released;

        Pooled(int capacity, long address) {
            super(capacity, address);
        }

        /** Arrow calls this itself on some of the paths by which wrapping fails, but not on all. */
        @Override
        protected void release0() {
            if (!released) {
                released = true;
                give((int) getSize(), memoryAddress());
            }
        }
    }
}
