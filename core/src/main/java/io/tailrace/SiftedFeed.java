package io.tailrace;

import io.tailrace.internal.column.Block;
import io.tailrace.internal.column.BlockSieve;
import io.tailrace.internal.column.Layout;
import io.tailrace.internal.column.Selector;
import io.tailrace.internal.receive.Taken;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** Removes from another supplier's blocks the rows that the source's runtime filters reject. */
final class SiftedFeed implements Feed {
    /** A poll returns after this many blocks in which no row passed, to let other drivers run. */
    private static final int MOST_BLOCKS_AT_ONCE = 16;

    private final Feed feed;
    private final Selector filters;
    private final Layout layout;
    private final BufferAllocator allocator;
    private @Nullable BlockSieve sieve;
    private boolean gaveWay;

    SiftedFeed(Feed feed, Selector filters, Layout layout, BufferAllocator allocator) {
        this.feed = feed;
        this.filters = filters;
        this.layout = layout;
        this.allocator = allocator;
    }

    @Override
    public @Nullable Taken next() {
        gaveWay = false;
        for (int blocks = 0; blocks < MOST_BLOCKS_AT_ONCE; blocks++) {
            Taken taken = feed.next();
            if (taken == null || letsThrough(taken.block())) {
                return taken;
            }
            try (Block block = taken.block()) {
                sieve = sieve == null ? new BlockSieve(layout) : sieve;
                Block left = sieve.sift(block, taken.trusted(), filters, allocator);
                if (left != null) {
                    return new Taken(left, true);
                }
            }
        }
        gaveWay = true;
        return null;
    }

    /** Closes the block if it throws. */
    private boolean letsThrough(Block block) {
        try {
            return filters.letsThrough(block.rows());
        } catch (RuntimeException | Error e) {
            block.close();
            throw e;
        }
    }

    @Override
    public boolean isExhausted() {
        return feed.isExhausted();
    }

    @Override
    public CompletableFuture<Void> ready() {
        return gaveWay ? CompletableFuture.completedFuture(null) : feed.ready();
    }

    @Override
    public void close() {
        feed.close();
    }
}
