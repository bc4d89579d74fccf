package io.tailrace.internal.filter;

import io.tailrace.data.Batch;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.gather.RowCopier;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** Removes from raw blocks the rows that a {@link RowSelector} rejects. One thread at a time may use it. */
public final class BlockFilter {
    private final BlockReader reader;
    private final RowCopier copier;

    public BlockFilter(BlockLayout layout) {
        reader = new BlockReader(layout);
        copier = new RowCopier(layout);
    }

    /** Borrows a block, and returns a checked one of the rows that are selected, or null if none is. */
    public @Nullable Block filter(Block raw, boolean trusted, RowSelector selector, BufferAllocator allocator) {
        try (Batch batch = reader.read(raw.share(), trusted, allocator)) {
            int kept = selector.select(batch.root(), batch.dictionaries());
            if (kept == raw.rows()) {
                return raw.share();
            }
            return kept == 0 ? null : copier.block(reader.table, selector.rows(), 0, kept, allocator::buffer);
        }
    }
}
