package io.tailrace.internal.stored;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BlockLimits;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.partition.BlockCoalescer;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** One task's blocks after another's. Small ones are coalesced, since a task may have few rows for a partition. */
final class ConcatenatedBlocks implements StoredBlocks {
    /** The caller's batch, a block that is decoded in two steps, and a slab that grows, with two that it has filled. */
    static final int WORKING_BLOCKS = 8;

    private final SpanScanner scanner;
    private final BlockLimits limits;
    private final BlockReader reader;
    private final BlockCoalescer coalescer;

    /** A block that is large enough by itself, and follows those of the coalescer. */
    private @Nullable Block waiting;

    /** Takes ownership of the scanner. */
    ConcatenatedBlocks(SpanScanner scanner, BlockLayout layout, BlockLimits limits, BlockAllocator memory) {
        this.scanner = scanner;
        this.limits = limits;
        reader = new BlockReader(layout);
        coalescer = new BlockCoalescer(layout, limits, memory);
    }

    @Override
    public @Nullable Block next() throws IOException {
        while (coalescer.isEmpty() && waiting == null) {
            try (Block block = scanner.next()) {
                if (block == null) {
                    coalescer.flush();
                    break;
                }
                validate(block);
                if (block.rows() < limits.rows() / 8 && block.bytes() < limits.bytes() / 8) {
                    coalescer.add(reader.table, null, 0, block.rows());
                } else {
                    coalescer.flush();
                    waiting = block.share();
                }
            }
        }
        if (!coalescer.isEmpty()) {
            return coalescer.poll();
        }
        Block block = waiting;
        waiting = null;
        return block;
    }

    private void validate(Block block) {
        try {
            reader.open(block, false);
        } catch (ExchangeException e) {
            throw scanner.blame(e);
        }
    }

    @Override
    public void close() {
        if (waiting != null) {
            waiting.close();
        }
        coalescer.close();
        scanner.close();
    }
}
