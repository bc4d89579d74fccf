package io.tailrace;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.gather.RowCopier;
import io.tailrace.internal.gather.RowSelector;
import io.tailrace.internal.receive.ReceivedBlock;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** Removes from another supplier's blocks the rows that the source's runtime filters reject. */
final class FilteringBlockSupplier implements BlockSupplier {
    /** A poll returns after this many blocks in which no row passed, to let other drivers run. */
    private static final int MAX_BLOCKS_PER_POLL = 16;

    private final BlockSupplier supplier;
    private final RowSelector filters;
    private final BlockLayout layout;
    private final BufferAllocator allocator;
    private @Nullable RowCopier copier;
    private boolean yielded;

    FilteringBlockSupplier(BlockSupplier supplier, RowSelector filters, BlockLayout layout, BufferAllocator allocator) {
        this.supplier = supplier;
        this.filters = filters;
        this.layout = layout;
        this.allocator = allocator;
    }

    @Override
    public @Nullable ReceivedBlock next() {
        yielded = false;
        for (int blocks = 0; blocks < MAX_BLOCKS_PER_POLL; blocks++) {
            ReceivedBlock taken = supplier.next();
            if (taken == null || passesAll(taken.block())) {
                return taken;
            }
            try (Block block = taken.block()) {
                copier = copier == null ? new RowCopier(layout) : copier;
                Block left = copier.filter(block, taken.trusted(), filters, allocator);
                if (left != null) {
                    return new ReceivedBlock(left, true);
                }
            }
        }
        yielded = true;
        return null;
    }

    /** Closes the block if it throws. */
    private boolean passesAll(Block block) {
        try {
            return filters.passesAll(block.rows());
        } catch (RuntimeException | Error e) {
            block.close();
            throw e;
        }
    }

    @Override
    public boolean isExhausted() {
        return supplier.isExhausted();
    }

    @Override
    public CompletableFuture<Void> ready() {
        return yielded ? CompletableFuture.completedFuture(null) : supplier.ready();
    }

    @Override
    public void close() {
        supplier.close();
    }
}
