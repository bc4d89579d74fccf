package io.tailrace.internal.block;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.ColumnValidator;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.column.PhysicalType;
import io.tailrace.internal.column.SmallDictionaries;
import io.tailrace.internal.column.VectorBinder;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.jspecify.annotations.Nullable;

/** Makes a block of a batch's own buffers, with no copy. */
public final class BlockWrapper {
    /** They follow the header, and serve as padding and as the offsets of a column with no values. */
    private static final int ZERO_BYTES = 8;

    private BlockWrapper() {}

    /**
     * Returns a block that retains the vectors' buffers, which must not be changed afterwards. The caller owns the block
     * and still owns the vectors.
     *
     * @return null if the batch has no rows or too many, a large dictionary, values that its rows do not use in order,
     *     or memory under another root allocator than {@code memory}'s
     * @throws IllegalArgumentException naming the column that does not match the layout or is not valid Arrow
     */
    public static @Nullable Block wrap(
            BlockLayout layout, VectorSchemaRoot root, DictionaryProvider dictionaries, BlockAllocator memory) {
        BatchView table = new BatchView(layout);
        VectorBinder binder = new VectorBinder(table);
        binder.bind(root, dictionaries);
        if (table.rows == 0 || table.rows > layout.maxRows || !isTight(table)) {
            return null;
        }
        long[] sizes = sizes(table);
        int headerBytes = BlockFormat.headerBytes(layout);
        try (ArrowBuf header = memory.allocate(headerBytes + ZERO_BYTES)) {
            BlockFormat.writeHeader(
                    layout, header.memoryAddress(), table.rows, node -> table.nodes[node].length, i -> sizes[i]);
            header.setZero(headerBytes, ZERO_BYTES);
            List<ArrowBuf> parts = new ArrayList<>();
            parts.add(header.slice(0, headerBytes));
            boolean[] zeros = emptyOffsets(table);
            long total = headerBytes;
            for (int i = 0; i < sizes.length; i++) {
                ArrowBuf buffer = binder.buffer(i);
                long padding = BlockFormat.align(sizes[i]);
                total += padding;
                if (sizes[i] > 0 && !zeros[i]) {
                    if (buffer == null
                            || buffer.capacity() < sizes[i]
                            || !rootOf(buffer).equals(rootOf(header))) {
                        return null;
                    }
                    parts.add(buffer.slice(0, sizes[i]));
                    padding -= sizes[i];
                }
                if (padding > 0) {
                    parts.add(header.slice(headerBytes, padding));
                }
            }
            if (total > Integer.MAX_VALUE) {
                return null;
            }
            parts.forEach(part -> part.getReferenceManager().retain());
            return Block.ofParts(table.rows, parts);
        }
    }

    private static boolean isTight(BatchView table) {
        long dictionaryBytes = 0;
        for (ColumnView dictionary : table.dictionaries) {
            dictionaryBytes += SmallDictionaries.minBytes(dictionary);
        }
        if (dictionaryBytes > SmallDictionaries.MAX_BYTES) {
            return false;
        }
        ColumnValidator check = new ColumnValidator();
        for (ColumnView column : table.nodes) {
            check.whole(column);
        }
        for (ColumnView dictionary : table.dictionaries) {
            dictionaryBytes += SmallDictionaries.dataBytes(dictionary);
        }
        return check.isTight() && dictionaryBytes <= SmallDictionaries.MAX_BYTES;
    }

    private static long[] sizes(BatchView table) {
        long[] sizes = new long[table.layout.buffers().size()];
        for (ColumnView column : table.nodes) {
            PhysicalType type = column.type;
            if (type.validity != PhysicalType.NONE) {
                sizes[type.validity] = column.validityBytes();
            }
            if (type.first != PhysicalType.NONE) {
                sizes[type.first] = type.firstBytes(column.length);
            }
            if (type.second != PhysicalType.NONE) {
                sizes[type.second] = column.secondBytes();
            }
        }
        return sizes;
    }

    /** Marks the offsets of columns with no values, which Arrow may not have allocated. */
    private static boolean[] emptyOffsets(BatchView table) {
        boolean[] empty = new boolean[table.layout.buffers().size()];
        for (ColumnView column : table.nodes) {
            if (column.length == 0 && column.type.hasEndOffset()) {
                empty[column.type.first] = true;
            }
        }
        return empty;
    }

    private static BufferAllocator rootOf(ArrowBuf buffer) {
        return buffer.getReferenceManager().getAllocator().getRoot();
    }
}
