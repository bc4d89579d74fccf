package io.tailrace.internal.stored;

import io.tailrace.internal.block.Block;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The raw, validated blocks that a reader yields. One thread at a time. After a failure, only close it. */
interface StoredBlocks extends AutoCloseable {
    /** The next block, which the caller owns, or null after the last. */
    @Nullable
    Block next() throws IOException;

    /** The last block's section, if sections come one after another. */
    int section();

    @Override
    void close();
}
