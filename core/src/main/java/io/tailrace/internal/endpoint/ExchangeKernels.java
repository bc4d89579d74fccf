package io.tailrace.internal.endpoint;

import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BlockFormat;
import io.tailrace.internal.block.BlockLimits;
import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.sort.BlockMerger;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.List;

/** Derives from an exchange the layout and limits that the kernels take, so that no kernel knows an exchange. */
public final class ExchangeKernels {
    private static final int USUAL_FRAME_BYTES = 256 << 10;
    private static final int FRAMES_PER_QUEUE = 4;

    /** A merge of open senders sizes its frames for this many, since it cannot know. */
    private static final int USUAL_OPEN_SENDERS = 32;

    /** An exchange that asks for more rows in a batch than the default gets larger frames for them. */
    private static final long BYTES_PER_ROW = 64;

    private ExchangeKernels() {}

    public static BlockLayout layout(Exchange exchange) {
        return new BlockLayout(exchange.schema(), exchange.dictionaryFields(), exchange.batchRows());
    }

    public static BlockLimits limits(Exchange exchange, int blockBytes) {
        return new BlockLimits(exchange.name(), exchange.batchRows(), blockBytes, exchange.maxRowBytes());
    }

    /** The charge that every receiver accepts, which both ends derive. A receiver with spare room announces more. */
    public static int frameBytes(Exchange exchange, BlockLayout layout) {
        int merged = exchange.hasOpenSenders()
                ? USUAL_OPEN_SENDERS
                : exchange.senders().size();
        int queues = exchange.isMerging() ? merged : 1;
        long share = exchange.receiverBufferBytes() / queues / FRAMES_PER_QUEUE;
        long wanted = Math.max(USUAL_FRAME_BYTES, BYTES_PER_ROW * exchange.batchRows());
        return Math.max(minFrameBytes(layout), BufferPool.capacityWithin(Math.min(share, wanted)));
    }

    /** The smallest frame that is of any use for this schema. */
    public static int minFrameBytes(BlockLayout layout) {
        return BufferPool.capacityFor(BlockFormat.minBlockBytes(layout));
    }

    /** One where the sink distributes whole blocks, and otherwise the exchange's partitions. */
    public static int lanes(Exchange exchange) {
        Partitioning partitioning = exchange.partitioning();
        boolean wholeBlocks = partitioning instanceof Partitioning.Gather
                || partitioning instanceof Partitioning.Broadcast
                || partitioning instanceof Partitioning.RoundRobin
                || partitioning instanceof Partitioning.FollowCredit;
        return wholeBlocks ? 1 : exchange.partitions();
    }

    /** Merges by the exchange's keys, offset and limit, into blocks of at most {@code blockBytes} or of one row. */
    public static BlockMerger merger(
            BlockLayout layout, Exchange exchange, int senders, int blockBytes, BlockAllocator memory) {
        BlockMerger merger =
                new BlockMerger(layout, exchange.mergeKeys(), senders, limits(exchange, blockBytes), memory);
        merger.restrictTo(exchange.offset(), exchange.limit().orElse(Long.MAX_VALUE));
        return merger;
    }

    /** Throws an {@link IllegalArgumentException} with the reason, if no filter can be applied to these columns. */
    public static void checkFilterable(Exchange exchange, List<String> columns) {
        if (exchange.offset() > 0 || exchange.limit().isPresent()) {
            throw new IllegalArgumentException("Exchange '" + exchange.name()
                    + "' has an offset or a limit, and a runtime filter would change which rows they count.");
        }
        Exchange unused =
                exchange.toBuilder().partitioning(Partitioning.hash(columns)).build();
    }
}
