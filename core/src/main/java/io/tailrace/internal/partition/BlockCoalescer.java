package io.tailrace.internal.partition;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BlockLimits;
import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import java.util.ArrayDeque;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/** Coalesces rows into full blocks, in the order given, and keeps the blocks until they are taken. */
public final class BlockCoalescer implements AutoCloseable {
    private final ArrayDeque<Block> blocks = new ArrayDeque<>();
    private final BatchSplitter splitter;

    public BlockCoalescer(BlockLayout layout, BlockLimits limits, BlockAllocator memory) {
        splitter = new BatchSplitter(layout, limits, null, 1, new BatchSplitter.Target() {
            @Override
            public ArrowBuf tryAllocate(int bytes) {
                return memory.allocate(bytes);
            }

            @Override
            public void emit(int lane, Block block) {
                blocks.add(block);
            }
        });
    }

    /** Copies picked rows of a checked table. */
    public void add(BatchView table, int @Nullable [] rows, int from, int count) {
        splitter.begin(table, rows, from, count);
        splitter.advance();
    }

    /** Emits the partly filled block. */
    public void flush() {
        splitter.flush();
    }

    public boolean hasStaged() {
        return splitter.hasStaged();
    }

    public boolean isEmpty() {
        return blocks.isEmpty();
    }

    /** The next block, which the caller owns. */
    public @Nullable Block poll() {
        return blocks.poll();
    }

    @Override
    public void close() {
        splitter.close();
        blocks.forEach(Block::close);
        blocks.clear();
    }
}
