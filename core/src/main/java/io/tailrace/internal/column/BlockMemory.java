package io.tailrace.internal.column;

import org.apache.arrow.memory.ArrowBuf;

/** Where a kernel gets a buffer that it cannot go on without. */
@FunctionalInterface
public interface BlockMemory {
    /**
     * Returns a buffer of at least this size, with undefined contents, which the caller owns.
     *
     * @throws io.tailrace.error.ExchangeException if that would pass a memory limit
     */
    ArrowBuf allocate(int bytes);
}
