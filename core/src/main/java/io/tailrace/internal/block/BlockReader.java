package io.tailrace.internal.block;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.Bits;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.ColumnValidator;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.column.ColumnView.Extent;
import io.tailrace.internal.column.PhysicalType;
import io.tailrace.internal.column.PhysicalType.Kind;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;

/** Turns raw blocks into Arrow vectors over the same memory. One thread at a time may use it. */
public final class BlockReader {
    private final BlockLayout layout;
    public final BatchView table;

    public BlockReader(BlockLayout layout) {
        this.layout = layout;
        table = new BatchView(layout);
    }

    /**
     * Points the vectors of {@code into}, which came from {@link BlockLayout#newBatch}, at the block's memory. They
     * retain it, and the caller still closes the block.
     *
     * @param trusted whether this process made the block, so that it need not be checked
     * @throws ExchangeException of kind CORRUPT, leaving the batch as it was
     * @throws org.apache.arrow.memory.OutOfMemoryException if the batch's allocator has no room for the validity bits
     *     that the block leaves out
     */
    public void load(Block raw, boolean trusted, Batch into) {
        List<ArrowBuf> buffers = open(raw, trusted);
        List<FieldVector> vectors = into.root().getFieldVectors();
        if (!vectors.isEmpty()) {
            try (ArrowBuf validities = addValidities(buffers, raw, vectors)) {
                for (int i = 0; i < vectors.size(); i++) {
                    load(table.columns[i], vectors.get(i), buffers);
                }
                for (int i = 0; i < table.dictionaries.length; i++) {
                    long id = layout.dictionaries.get(i).encoding().getId();
                    load(table.dictionaries[i], into.dictionaries().lookup(id).getVector(), buffers);
                }
            }
        }
        into.root().setRowCount(table.rows);
    }

    /** Like {@link #load}, into a new batch that the caller owns. It closes the block, even if it throws. */
    public Batch read(Block raw, boolean trusted, BufferAllocator allocator) {
        try (raw) {
            Batch batch = layout.newBatch(allocator);
            try {
                load(raw, trusted, batch);
                return batch;
            } catch (RuntimeException | Error e) {
                batch.close();
                throw e;
            }
        }
    }

    /** Points {@link #table} at the block, which it borrows, and returns the block's buffers. */
    public List<ArrowBuf> open(Block raw, boolean trusted) {
        List<ArrowBuf> buffers = BlockFormat.buffers(layout, raw);
        long header = raw.parts().get(0).memoryAddress();
        table.rows = BlockFormat.rows(header);
        if (table.rows != raw.rows() || table.rows <= 0 || (!trusted && table.rows > layout.maxRows)) {
            throw BlockFormat.corrupt("it has " + table.rows + " rows, where " + raw.rows()
                    + " were announced and from 1 to " + layout.maxRows + " are allowed");
        }
        try {
            for (ColumnView column : table.nodes) {
                PhysicalType type = column.type;
                column.point(
                        BlockFormat.length(header, type.node),
                        extent(buffers, type.validity),
                        extent(buffers, type.first),
                        extent(buffers, type.second));
                column.checked = trusted;
            }
            if (!trusted) {
                check(buffers);
            }
        } catch (IllegalArgumentException e) {
            throw new ExchangeException(ExchangeException.Kind.CORRUPT, "A block is corrupt. " + e.getMessage(), e);
        }
        return buffers;
    }

    private void check(List<ArrowBuf> buffers) {
        for (ColumnView column : table.columns) {
            if (column.length != table.rows) {
                throw column.type.invalid("has " + column.length + " values for " + table.rows + " rows");
            }
        }
        ColumnValidator check = new ColumnValidator();
        for (ColumnView column : table.nodes) {
            PhysicalType type = column.type;
            check.whole(column);
            long validityBytes = size(buffers, type.validity);
            boolean exact = (validityBytes == column.validityBytes() || validityBytes == Bits.bytesFor(column.length))
                    && size(buffers, type.first) == type.firstBytes(column.length)
                    && size(buffers, type.second) == column.secondBytes()
                    && (!type.hasEndOffset() || column.offset(0) == 0);
            if (!exact || !check.isTight()) {
                throw type.invalid("has buffers or children that its values do not use exactly");
            }
        }
    }

    /** Arrow wants a validity for each vector. Cutting them from one buffer saves an allocation for each. */
    private ArrowBuf addValidities(List<ArrowBuf> buffers, Block raw, List<FieldVector> vectors) {
        long bytes = 0;
        for (ColumnView column : table.nodes) {
            bytes += BlockFormat.align(missingValidityBytes(column, buffers));
        }
        ArrowBuf all = allocator(raw, vectors).buffer(bytes);
        MemoryUtil.setMemory(all.memoryAddress(), bytes, (byte) -1);
        long position = 0;
        for (ColumnView column : table.nodes) {
            long missing = missingValidityBytes(column, buffers);
            if (missing > 0) {
                Bits.clearTail(all.memoryAddress() + position, column.length);
                buffers.set(column.type.validity, all.slice(position, missing));
                position += BlockFormat.align(missing);
            }
        }
        return all;
    }

    /** The allocator of the first vector that has one. A vector of the null type does not. */
    private BufferAllocator allocator(Block raw, List<FieldVector> vectors) {
        for (int i = 0; i < vectors.size(); i++) {
            if (table.columns[i].type.kind != Kind.NULL) {
                return vectors.get(i).getAllocator();
            }
        }
        return raw.parts().get(0).getReferenceManager().getAllocator();
    }

    private static long missingValidityBytes(ColumnView column, List<ArrowBuf> buffers) {
        boolean missing = column.type.hasValidity() && size(buffers, column.type.validity) == 0;
        return missing ? Bits.bytesFor(column.length) : 0;
    }

    private static void load(ColumnView column, FieldVector vector, List<ArrowBuf> buffers) {
        PhysicalType type = column.type;
        List<ArrowBuf> own = new ArrayList<>(3);
        if (type.validity != PhysicalType.NONE) {
            own.add(buffers.get(type.validity));
        }
        if (type.first != PhysicalType.NONE) {
            own.add(buffers.get(type.first));
        }
        if (type.second != PhysicalType.NONE && (type.kind != Kind.VIEW || column.secondCapacity > 0)) {
            own.add(buffers.get(type.second));
        }
        // Arrow reads the null count only to make up a validity that it was not given.
        vector.loadFieldBuffers(new ArrowFieldNode(column.length, 0), own);
        if (column.children.length > 0) {
            List<FieldVector> children = vector.getChildrenFromFields();
            for (int i = 0; i < column.children.length; i++) {
                load(column.children[i], children.get(i), buffers);
            }
        }
    }

    private static Extent extent(List<ArrowBuf> buffers, int number) {
        return number == PhysicalType.NONE
                ? Extent.EMPTY
                : new Extent(buffers.get(number).memoryAddress(), size(buffers, number));
    }

    private static long size(List<ArrowBuf> buffers, int number) {
        return number == PhysicalType.NONE ? 0 : buffers.get(number).capacity();
    }
}
