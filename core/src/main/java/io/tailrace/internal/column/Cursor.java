package io.tailrace.internal.column;

import org.jspecify.annotations.Nullable;

/** One input's place in a merge: the block that it owns, and the rows of it that are next. */
final class Cursor implements AutoCloseable {
    final int sender;
    final Table table;
    final WholeDictionaries dictionaries;

    /** The first row that has not been merged. */
    int row;
    /** How many rows it gives to the current step. */
    int count;
    /** The rows in its earlier blocks. */
    long rowsBefore;

    private @Nullable Block block;

    Cursor(int sender, Layout layout) {
        this.sender = sender;
        table = new Table(layout);
        dictionaries = new WholeDictionaries(layout);
    }

    /** Takes over a block, to which {@code opened} points, in place of the last. */
    void load(Block next, Table opened) {
        close();
        block = next;
        rowsBefore += table.rows;
        row = 0;
        table.pointAt(opened);
        dictionaries.read(table, WholeDictionaries.LIMIT_BYTES);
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
