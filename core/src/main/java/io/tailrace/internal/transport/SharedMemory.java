package io.tailrace.internal.transport;

import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.block.SharedRing;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes and opens the rings through which blocks reach peers on the same host. Both ends count a ring toward their
 * memory limit, in the share that the buffer pool may keep idle. Whatever goes wrong here means TCP. Thread-safe.
 */
public final class SharedMemory {
    public static final SharedMemory OFF = new SharedMemory(new BufferPool(0));

    private static final Logger LOG = LoggerFactory.getLogger(SharedMemory.class);
    private static final int MIN_RING_BYTES = 512 << 10;
    private static final int MAX_RING_BYTES = 2 << 20;

    @FunctionalInterface
    private interface RingSource {
        SharedRing get(Runnable onClose) throws IOException;
    }

    private final BufferPool pool;

    public SharedMemory(BufferPool pool) {
        this.pool = pool;
    }

    /** A ring to write, or null. Rings get smaller as the memory for them runs out. */
    @Nullable
    SharedRing create() {
        int share = Integer.highestOneBit((int) Math.min(MAX_RING_BYTES, pool.lendableBytes() / 8));
        int bytes = Math.max(MIN_RING_BYTES, share);
        return accounted(bytes, onClose -> SharedRing.create(bytes, onClose));
    }

    /** A peer's ring to read, or null. */
    @Nullable
    SharedRing open(SharedRing.Handle handle) {
        return handle.bytes() < MIN_RING_BYTES || handle.bytes() > MAX_RING_BYTES
                ? null
                : accounted(handle.bytes(), onClose -> SharedRing.open(handle, onClose));
    }

    private @Nullable SharedRing accounted(int bytes, RingSource source) {
        if (!pool.tryLend(bytes)) {
            return null;
        }
        try {
            return source.get(() -> pool.takeBack(bytes));
        } catch (IOException | RuntimeException e) {
            pool.takeBack(bytes);
            LOG.debug("Using TCP for a peer on this host: {}", e.toString());
            return null;
        }
    }
}
