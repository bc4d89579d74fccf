package io.tailrace.internal.partition;

import io.tailrace.internal.block.BlockFormat;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.PhysicalType;
import io.tailrace.internal.column.PhysicalType.Kind;
import io.tailrace.internal.gather.BlockBuilder;

/**
 * Estimates from the rows so far how many bytes a row adds to each buffer, and divides a slab among the buffers.
 * Top-level buffers of fixed width get exactly their room, so a block that reaches its planned rows is sealed without
 * moving them. A wrong estimate costs time, never rows.
 */
final class SlabSizeEstimator {
    /** Earlier observations weigh as much as this many rows, so that one small block does not skew the rates. */
    private static final double PAST_ROWS = 32;

    private static final double MARGIN = 1.04;
    private static final double SLAB_MARGIN = 1.15;

    private final int headerBytes;
    private final boolean[] exact;
    private final double[] bytesPerRow;
    /** The sizes in a block of no rows, which has the first offsets and the whole dictionaries. */
    private final long[] emptyBytes;

    private final int[] rooms;
    private boolean observed;

    SlabSizeEstimator(BlockLayout layout) {
        int buffers = layout.buffers().size();
        headerBytes = BlockFormat.headerBytes(layout);
        exact = new boolean[buffers];
        bytesPerRow = new double[buffers];
        emptyBytes = new long[buffers];
        rooms = new int[buffers];
        layout.columns.forEach(this::markExact);
    }

    private void markExact(PhysicalType type) {
        if (type.first != PhysicalType.NONE) {
            exact[type.first] = true;
            bytesPerRow[type.first] = type.kind == Kind.BITS ? 0.125 : type.width;
        }
        if (type.kind == Kind.STRUCT || type.kind == Kind.SPARSE_UNION) {
            type.children.forEach(this::markExact);
        }
    }

    boolean hasObserved() {
        return observed;
    }

    /** Takes the sizes of an attempt at no rows. */
    void observeEmpty(BlockBuilder builder) {
        for (int i = 0; i < emptyBytes.length; i++) {
            emptyBytes[i] = builder.size(i);
        }
    }

    void observe(BlockBuilder builder) {
        double past = observed ? PAST_ROWS : 0;
        for (int i = 0; i < exact.length; i++) {
            if (!exact[i]) {
                double added = (double) Math.max(0, builder.size(i) - emptyBytes[i]);
                double rate = (bytesPerRow[i] * past + added) / (past + (double) builder.attemptedRows());
                bytesPerRow[i] = rate < 1e-4 ? 0 : rate;
            }
        }
        observed = true;
    }

    /** The slab that so many rows will probably fit. */
    long slabBytes(int rows) {
        long bytes = headerBytes;
        for (int i = 0; i < exact.length; i++) {
            bytes += BlockFormat.align(emptyBytes[i]) + 8;
            bytes += (long) Math.ceil(bytesPerRow[i] * rows * (exact[i] ? 1 : SLAB_MARGIN));
        }
        return bytes;
    }

    /** The result of the last {@link #plan}. */
    int[] rooms() {
        return rooms;
    }

    /** Divides a slab that is large enough for the builder's attempt, and returns how many rows in all should fit. */
    int plan(BlockBuilder builder, int slabBytes, int maxRows) {
        long free = slabBytes - builder.bytes();
        long promised = 0;
        double exactRate = 0;
        double otherRate = 0;
        for (int i = 0; i < exact.length; i++) {
            promised += BlockFormat.align(Math.max(0, emptyBytes[i] - builder.size(i)));
            free -= bytesPerRow[i] > 0 ? 8 : 0;
            exactRate += exact[i] ? bytesPerRow[i] : 0;
            otherRate += exact[i] ? 0 : bytesPerRow[i];
        }
        boolean fresh = builder.attemptedRows() == 0 && promised <= free;
        free = Math.max(0, fresh ? free - promised : free);
        double rate = exactRate + MARGIN * otherRate;
        long more = maxRows - builder.attemptedRows();
        if (rate > 0) {
            more = Math.min(more, (long) ((double) free / rate));
        }
        double otherShare = otherRate == 0 ? 0 : ((double) free - exactRate * (double) more) / otherRate;
        for (int i = 0; i < exact.length; i++) {
            long size = fresh ? Math.max(builder.size(i), emptyBytes[i]) : builder.size(i);
            double growth = exact[i] ? Math.ceil(bytesPerRow[i] * (double) more) : bytesPerRow[i] * otherShare;
            rooms[i] = (int) BlockFormat.align(size + (long) growth);
        }
        return (int) (builder.attemptedRows() + more);
    }
}
