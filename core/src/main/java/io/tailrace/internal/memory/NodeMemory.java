package io.tailrace.internal.memory;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.BufferPool;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.memory.RootAllocator;
import org.jspecify.annotations.Nullable;

/** A node's allocator and buffer pool, which together stay within its limit. Thread-safe. */
public final class NodeMemory {
    private static final long MAX_POOL_BYTES = 64 << 20;

    /** How long the pool may outlive the last query, so that a run of short ones does not pay for fresh pages. */
    private static final long LINGER_NANOS = 1_000_000_000;

    public final BufferPool pool;
    final BufferAllocator allocator;
    private final ObjLongConsumer<Runnable> timers;

    @GuardedBy("this")
    final ReservationLedger ledger;

    /** Allocators whose owners are done, children first, while a socket or a consumer may still hold their buffers. */
    @GuardedBy("this")
    private final List<BufferAllocator> retired = new ArrayList<>();

    @GuardedBy("this")
    private int queries;

    @GuardedBy("this")
    private boolean lingering;

    /** {@code timers} runs a task after a delay in nanoseconds. */
    public NodeMemory(@Nullable BufferAllocator parent, long limitBytes, ObjLongConsumer<Runnable> timers) {
        this.timers = timers;
        long idleBytes = Math.min(limitBytes / 16, MAX_POOL_BYTES);
        long usable = limitBytes - idleBytes;
        pool = new BufferPool(idleBytes);
        allocator = parent == null ? new RootAllocator(usable) : parent.newChildAllocator("tailrace-node", 0, usable);
        ledger = new ReservationLedger(usable);
    }

    /** Throws an {@link ExchangeException} if the minimum is not free. */
    public synchronized QueryMemory openQuery(String id, long limitBytes, long minimumBytes) {
        sweep();
        BufferAllocator own;
        try {
            own = allocator.newChildAllocator("query " + id, minimumBytes, limitBytes);
        } catch (OutOfMemoryException e) {
            throw new ExchangeException(
                    ExchangeException.Kind.MEMORY,
                    "Query '" + id + "' needs a minimum of " + minimumBytes
                            + " bytes, but its node's memory limit leaves " + Math.max(0, allocator.getHeadroom())
                            + ".",
                    e);
        }
        queries++;
        pool.keepIdleBuffers(true);
        ledger.add(minimumBytes, 0);
        return new QueryMemory(this, id, own, minimumBytes);
    }

    /** What all queries together may hold: the node's limit, or less if the caller's allocator is short of memory. */
    public long capacityBytes() {
        BufferAllocator parent = allocator.getParentAllocator();
        long allocatedBytes = allocator.getAllocatedMemory();
        return parent == null
                ? allocator.getLimit()
                : allocatedBytes + Math.min(allocator.getLimit() - allocatedBytes, parent.getHeadroom());
    }

    synchronized void closeQuery(BufferAllocator queryAllocator) {
        ledger.add(-queryAllocator.getInitReservation(), 0);
        retire(queryAllocator);
        if (--queries == 0 && !lingering) {
            lingering = true;
            timers.accept(this::emptyPoolIfIdle, LINGER_NANOS);
        }
    }

    private synchronized void emptyPoolIfIdle() {
        lingering = false;
        if (queries == 0) {
            pool.keepIdleBuffers(false);
        }
    }

    synchronized void retire(BufferAllocator done) {
        retired.add(done);
        sweep();
    }

    /** Closes the retired allocators that have emptied, and returns whether all have. */
    public synchronized boolean sweep() {
        retired.removeIf(candidate -> {
            boolean empty = candidate.getAllocatedMemory() == 0
                    && candidate.getChildAllocators().isEmpty();
            if (empty) {
                candidate.close();
            }
            return empty;
        });
        return retired.isEmpty();
    }

    /** The bytes allocated or reserved. */
    public long usedBytes() {
        sweep();
        return allocator.getAllocatedMemory();
    }

    /**
     * Call after every query has closed.
     *
     * @throws IllegalStateException if a query's buffers are still held
     */
    public synchronized void close() {
        pool.keepIdleBuffers(false);
        if (!sweep()) {
            List<String> holders = retired.stream()
                    .map(held -> held.getName() + " (" + held.getAllocatedMemory() + " bytes)")
                    .toList();
            throw new IllegalStateException("The node closed before all the batches of " + holders + " were closed.");
        }
        allocator.close();
    }
}
