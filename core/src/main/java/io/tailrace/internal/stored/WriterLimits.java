package io.tailrace.internal.stored;

import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.spec.Exchange;

/**
 * How a writer divides its memory: half for the slabs being filled, an eighth for idle buffers, some blocks for the work
 * in hand, and the rest for finished blocks.
 *
 * @param minBlockBytes the slab that a lane gets where there are {@link #maxLanes}
 */
record WriterLimits(long bytes, int minBlockBytes, int maxBlockBytes) {
    private static final int USUAL_MIN_BLOCK_BYTES = 64 << 10;
    private static final int USUAL_MAX_BLOCK_BYTES = 256 << 10;

    /** A merge holds a block of every task. */
    private static final int SORTED_BLOCK_BYTES = 64 << 10;

    private static final int MIN_BLOCKS = 32;

    /** Three to encode, and one each to grow a slab, to read a spill file, to compact a block and to write. */
    private static final int WORKING_BLOCKS = 7;

    private static final int MAX_LANES = 1024;
    private static final long BYTES_PER_ROW = 64;

    static long minimumBytes(BlockLayout layout) {
        return (long) MIN_BLOCKS * ExchangeKernels.minFrameBytes(layout);
    }

    static WriterLimits of(Exchange exchange, BlockLayout layout, long bytes) {
        long fewRows = 4L * ExchangeKernels.minFrameBytes(layout);
        long wanted = exchange.isMerging()
                ? SORTED_BLOCK_BYTES
                : Math.max(USUAL_MAX_BLOCK_BYTES, BYTES_PER_ROW * exchange.batchRows());
        int most = BufferPool.capacityWithin(Math.min(bytes / MIN_BLOCKS, Math.max(wanted, fewRows)));
        return new WriterLimits(
                bytes, BufferPool.capacityWithin(Math.min(most, Math.max(USUAL_MIN_BLOCK_BYTES, fewRows))), most);
    }

    int maxLanes() {
        return (int) Math.min(MAX_LANES, bytes / 2 / minBlockBytes);
    }

    int blockBytes(int lanes) {
        return BufferPool.capacityWithin(Math.min(maxBlockBytes, bytes / 2 / lanes));
    }

    long idleBytes() {
        return bytes / 8;
    }

    long heldBytes() {
        return bytes / 2 - idleBytes() - (long) WORKING_BLOCKS * maxBlockBytes;
    }

    /** Each lane of a pass stands for two to this power of the sections, so that all passes have about as many lanes. */
    int shift(int sections) {
        if (sections <= maxLanes()) {
            return 0;
        }
        int bits = Integer.SIZE - Integer.numberOfLeadingZeros(sections - 1);
        int laneBits = Integer.SIZE - 1 - Integer.numberOfLeadingZeros(maxLanes());
        int passes = (bits + laneBits - 1) / laneBits;
        return bits - (bits + passes - 1) / passes;
    }
}
