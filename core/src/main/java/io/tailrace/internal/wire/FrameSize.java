package io.tailrace.internal.wire;

import io.tailrace.internal.block.BlockFormat;
import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.spec.Exchange;

/** The frame size that senders and receivers each derive from an exchange, so that they agree without asking. */
public final class FrameSize {
    private static final int USUAL_BYTES = 256 << 10;
    private static final int FRAMES_PER_QUEUE = 4;

    /** An exchange that asks for more rows in a batch than the default gets larger frames for them. */
    private static final long BYTES_PER_ROW = 64;

    private FrameSize() {}

    /** Every receiver accepts a frame of this charge. One with room to spare announces a larger size. */
    public static int of(Exchange exchange, BlockLayout layout) {
        int queues = exchange.isMerging() ? exchange.senders().size() : 1;
        long share = exchange.receiverBufferBytes() / queues / FRAMES_PER_QUEUE;
        long wanted = Math.max(USUAL_BYTES, BYTES_PER_ROW * exchange.batchRows());
        return Math.max(minBytes(layout), BufferPool.capacityWithin(Math.min(share, wanted)));
    }

    /** The smallest frame that is of any use for this schema. */
    public static int minBytes(BlockLayout layout) {
        return BufferPool.capacityFor(BlockFormat.minBlockBytes(layout));
    }
}
