package io.tailrace.internal.endpoint;

import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BlockLimits;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.sort.BlockMerger;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.List;

/** Derives from an exchange the layout and limits that the kernels take, so that no kernel knows an exchange. */
public final class ExchangeKernels {
    private ExchangeKernels() {}

    public static BlockLayout layout(Exchange exchange) {
        return new BlockLayout(exchange.schema(), exchange.dictionaryFields(), exchange.batchRows());
    }

    public static BlockLimits limits(Exchange exchange, int blockBytes) {
        return new BlockLimits(exchange.name(), exchange.batchRows(), blockBytes, exchange.maxRowBytes());
    }

    /** One where the sink distributes whole blocks, and otherwise the exchange's partitions. */
    public static int lanes(Exchange exchange) {
        Partitioning partitioning = exchange.partitioning();
        boolean wholeBlocks = partitioning instanceof Partitioning.Gather
                || partitioning instanceof Partitioning.Broadcast
                || partitioning instanceof Partitioning.RoundRobin;
        return wholeBlocks ? 1 : exchange.partitions();
    }

    /** Merges by the exchange's keys, offset and limit, into blocks of at most {@code blockBytes} or of one row. */
    public static BlockMerger merger(BlockLayout layout, Exchange exchange, int blockBytes, BlockAllocator memory) {
        BlockMerger merger = new BlockMerger(
                layout, exchange.mergeKeys(), exchange.senders().size(), limits(exchange, blockBytes), memory);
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
