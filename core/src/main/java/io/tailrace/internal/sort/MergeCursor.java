package io.tailrace.internal.sort;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.SmallDictionaries;
import org.jspecify.annotations.Nullable;

/** One input's place in a merge: the block that it owns, and the rows of it that are next. */
final class MergeCursor implements AutoCloseable {
    final int sender;
    final BatchView table;
    final SmallDictionaries dictionaries;

    /** The first row that has not been merged. */
    int row;
    /** How many rows it gives to the current step. */
    int count;
    /** The rows in its earlier blocks. */
    long rowsBefore;

    private @Nullable Block block;

    MergeCursor(int sender, BlockLayout layout) {
        this.sender = sender;
        table = new BatchView(layout);
        dictionaries = new SmallDictionaries(layout);
    }

    /** Takes over a block, to which {@code opened} points, in place of the last. */
    void load(Block next, BatchView opened) {
        close();
        block = next;
        rowsBefore += table.rows;
        row = 0;
        table.pointAt(opened);
        dictionaries.read(table, SmallDictionaries.MAX_BYTES);
    }

    int remaining() {
        return table.rows - row;
    }

    @Override
    public void close() {
        if (block != null) {
            block.close();
            block = null;
        }
    }
}
