package io.tailrace.internal.column;

import java.util.List;

/**
 * Concatenates rows of several batches into one block. A small dictionary that is the same in all is copied whole. Of
 * any other, the entries in use are concatenated.
 */
final class Concatenation {
    private final Layout layout;
    private final Gather gather;
    private final Draft draft;

    Concatenation(Layout layout) {
        this.layout = layout;
        gather = new Gather(layout);
        draft = new Draft(layout);
    }

    /**
     * The bytes that the cursors' current rows would add to an empty block, or {@code Long.MAX_VALUE} if no block can
     * hold them.
     */
    long measure(List<Cursor> parts) {
        Cursor first = parts.get(0);
        boolean[] whole = new boolean[layout.dictionaries.size()];
        for (int i = 0; i < whole.length; i++) {
            whole[i] =
                    WholeDictionaries.usesOnly(whole, layout.dictionaries.get(i).values());
            for (int part = 1; whole[i] && part < parts.size(); part++) {
                whole[i] = first.dictionaries.sameWhole(i, parts.get(part).dictionaries);
            }
            gather.carryWhole(i, whole[i]);
        }
        draft.clear();
        gather.rows(first.table, null, 0, 0, draft);
        long fixedBytes = draft.bytes();
        draft.clear();
        append(parts);
        return draft.isUnrepresentable() ? Long.MAX_VALUE : draft.bytes() - fixedBytes;
    }

    /** A block, which the caller owns, of the rows that were measured last. */
    Block join(List<Cursor> parts, BlockMemory memory) {
        draft.fit(memory);
        append(parts);
        return draft.seal();
    }

    private void append(List<Cursor> parts) {
        for (Cursor part : parts) {
            gather.rows(part.table, null, part.row, part.count, draft);
            draft.commit();
        }
    }
}
