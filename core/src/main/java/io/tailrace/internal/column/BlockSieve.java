package io.tailrace.internal.column;

import io.tailrace.data.Batch;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** Removes from raw blocks the rows that a {@link Selector} rejects. One thread at a time may use it. */
public final class BlockSieve {
    private final BlockReader reader;
    private final RowCopier copier;

    public BlockSieve(Layout layout) {
        reader = new BlockReader(layout);
        copier = new RowCopier(layout);
    }

    /** Borrows a block, and returns a checked one of the rows that are selected, or null if none is. */
    public @Nullable Block sift(Block raw, boolean trusted, Selector selector, BufferAllocator allocator) {
        try (Batch batch = reader.read(raw.share(), trusted, allocator)) {
            int kept = selector.select(batch.root(), batch.dictionaries());
            if (kept == raw.rows()) {
                return raw.share();
            }
            return kept == 0 ? null : copier.block(reader.table, selector.rows(), 0, kept, allocator::buffer);
        }
    }
}
