package io.tailrace.internal.column;

import java.util.ArrayDeque;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/** Coalesces rows into full blocks, in the order given, and keeps the blocks until they are taken. */
final class BlockQueue implements AutoCloseable {
    private final ArrayDeque<Block> blocks = new ArrayDeque<>();
    private final Splitter splitter;

    BlockQueue(Layout layout, BlockLimits limits, BlockMemory memory) {
        splitter = new Splitter(layout, limits, null, 1, new Splitter.Output() {
            @Override
            public ArrowBuf tryAllocate(int bytes) {
                return memory.allocate(bytes);
            }

            @Override
            public void free(ArrowBuf unusedSlab) {
                unusedSlab.close();
            }

            @Override
            public boolean wants(int lane) {
                return true;
            }

            @Override
            public void skipped(int lane, int rows) {}

            @Override
            public void emit(int lane, Block block) {
                blocks.add(block);
            }
        });
    }

    /** Copies picked rows of a checked table. */
    void add(Table table, int @Nullable [] rows, int from, int count) {
        splitter.begin(table, rows, from, count);
        splitter.advance();
    }

    /** Emits the partly filled block. */
    void flush() {
        splitter.flush();
    }

    boolean hasStaged() {
        return splitter.hasStaged();
    }

    boolean isEmpty() {
        return blocks.isEmpty();
    }

    /** The next block, which the caller owns. */
    @Nullable
    Block poll() {
        return blocks.poll();
    }

    @Override
    public void close() {
        splitter.close();
        blocks.forEach(Block::close);
        blocks.clear();
    }
}
