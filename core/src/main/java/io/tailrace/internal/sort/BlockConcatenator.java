package io.tailrace.internal.sort;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.SmallDictionaries;
import io.tailrace.internal.gather.BlockBuilder;
import io.tailrace.internal.gather.RowGather;
import java.util.List;

/**
 * Concatenates rows of several batches into one block. A small dictionary that is the same in all is copied whole. Of
 * any other, the entries in use are concatenated.
 */
final class BlockConcatenator {
    private final BlockLayout layout;
    private final RowGather gather;
    private final BlockBuilder builder;

    BlockConcatenator(BlockLayout layout) {
        this.layout = layout;
        gather = new RowGather(layout);
        builder = new BlockBuilder(layout);
    }

    /** The bytes that the cursors' rows add to an empty block, or {@code Long.MAX_VALUE} if no block can hold them. */
    long measure(List<MergeCursor> parts) {
        MergeCursor first = parts.get(0);
        boolean[] whole = new boolean[layout.dictionaries.size()];
        for (int i = 0; i < whole.length; i++) {
            whole[i] =
                    SmallDictionaries.usesOnly(whole, layout.dictionaries.get(i).values());
            for (int part = 1; whole[i] && part < parts.size(); part++) {
                whole[i] = first.dictionaries.sameWhole(i, parts.get(part).dictionaries);
            }
            gather.carryWhole(i, whole[i]);
        }
        builder.clear();
        gather.rows(first.table, null, 0, 0, builder);
        long fixedBytes = builder.bytes();
        builder.clear();
        append(parts);
        return builder.isUnrepresentable() ? Long.MAX_VALUE : builder.bytes() - fixedBytes;
    }

    /** A block, which the caller owns, of the rows that were measured last. */
    Block join(List<MergeCursor> parts, BlockAllocator memory) {
        builder.fit(memory);
        append(parts);
        return builder.seal();
    }

    private void append(List<MergeCursor> parts) {
        for (MergeCursor part : parts) {
            gather.rows(part.table, null, part.row, part.count, builder);
            builder.commit();
        }
    }
}
