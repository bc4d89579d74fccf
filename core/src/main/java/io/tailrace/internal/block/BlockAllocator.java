package io.tailrace.internal.block;

import org.apache.arrow.memory.ArrowBuf;

/** Allocates buffers for blocks. It never asks the caller to wait: it succeeds or throws. */
@FunctionalInterface
public interface BlockAllocator {
    /**
     * Returns a buffer of at least this size, with undefined contents, which the caller owns.
     *
     * @throws io.tailrace.error.ExchangeException if that would pass a memory limit
     */
    ArrowBuf allocate(int bytes);
}
