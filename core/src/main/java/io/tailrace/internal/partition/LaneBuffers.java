package io.tailrace.internal.partition;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.BlockFormat;
import io.tailrace.internal.block.BlockLimits;
import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.SmallDictionaries;
import io.tailrace.internal.gather.BlockBuilder;
import io.tailrace.internal.gather.RowGather;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/** The block being built for each lane: when it gets a slab, how many rows it is offered, and when it is emitted. */
final class LaneBuffers {
    private static final int SAMPLE_ROWS = 256;

    /** One lane's builder, and the piece of the input that is being added to it. */
    static final class LaneBuffer {
        final int number;
        final BlockBuilder builder;
        int from;
        int count;

        private int plannedRows;
        private long dictionaryVersion;
        /** The size that the lane's next row is known to need, or zero. */
        private int neededBytes;

        private LaneBuffer(int number, BlockLayout layout) {
            this.number = number;
            builder = new BlockBuilder(layout);
        }
    }

    private final BatchView table;
    private final RowGather gather;
    private final BlockLimits limits;
    private final int blockBytes;
    private final BatchSplitter.Target output;
    private final SlabSizeEstimator estimator;
    private final BlockBuilder counter;
    private final @Nullable LaneBuffer[] lanes;
    private final List<LaneBuffer> created = new ArrayList<>();

    private SmallDictionaries dictionaries;
    private SmallDictionaries spare;
    /** Rows share a block only if they were written under one version. Zero is before the first batch. */
    private long dictionaryVersion;

    private boolean coalesces;
    private int slabs;

    LaneBuffers(BatchView table, RowGather gather, BlockLimits limits, int lanes, BatchSplitter.Target output) {
        this.table = table;
        this.gather = gather;
        this.limits = limits;
        blockBytes = limits.bytes() & -8;
        this.output = output;
        estimator = new SlabSizeEstimator(table.layout);
        counter = new BlockBuilder(table.layout);
        this.lanes = new LaneBuffer[lanes];
        dictionaries = new SmallDictionaries(table.layout);
        spare = new SmallDictionaries(table.layout);
    }

    /** Looks at a new batch, to which the view points. */
    void begin(int @Nullable [] rows, int from, int count) {
        spare.read(table, (blockBytes - BlockFormat.headerBytes(table.layout)) / 2);
        if (dictionaryVersion == 0 || !spare.sameAs(dictionaries)) {
            SmallDictionaries changed = spare;
            spare = dictionaries;
            dictionaries = changed;
            dictionaryVersion++;
            for (int i = 0; i < table.dictionaries.length; i++) {
                gather.carryWhole(i, changed.isWhole(i));
            }
            coalesces = !gather.prunesOrdered();
            gather.rows(table, null, 0, 0, counter);
            estimator.observeEmpty(counter);
            counter.rollBack();
        }
        if (!estimator.hasObserved()) {
            gather.rows(table, rows, from, Math.min(count, SAMPLE_ROWS), counter);
            estimator.observe(counter);
            counter.rollBack();
        }
    }

    LaneBuffer lane(int number) {
        LaneBuffer lane = lanes[number];
        if (lane == null) {
            lane = new LaneBuffer(number, table.layout);
            lanes[number] = lane;
            created.add(lane);
        }
        return lane;
    }

    /** Prepares the lane for an attempt at a piece of the waiting rows. Returns false if it was refused a slab. */
    boolean prepare(LaneBuffer lane, int from, int waiting) {
        BlockBuilder builder = lane.builder;
        if (builder.rows() > 0 && lane.dictionaryVersion != dictionaryVersion) {
            release(lane);
        }
        if (!builder.hasSlab() && !allocate(lane, Math.max(lane.neededBytes, slabBytes(0)))) {
            return false;
        }
        lane.dictionaryVersion = dictionaryVersion;
        lane.from = from;
        lane.count = lane.neededBytes > 0 ? 1 : Math.max(1, Math.min(waiting, lane.plannedRows - builder.rows()));
        lane.neededBytes = 0;
        return true;
    }

    /**
     * Ends the lane's attempt. If that failed, it makes room or tries fewer rows, and leaves in
     * {@link LaneBuffer#count} how many were taken, which may be none. Returns false if it was refused a slab.
     */
    boolean settle(LaneBuffer lane, int @Nullable [] rows) {
        BlockBuilder builder = lane.builder;
        while (!builder.succeeded()) {
            long needed = builder.isUnrepresentable() ? Long.MAX_VALUE : builder.bytes();
            estimator.observe(builder);
            if (needed <= builder.capacity() && (needed <= blockBytes || builder.attemptedRows() == 1)) {
                arrange(lane);
            } else if (builder.capacity() < blockBytes && !builder.isUnrepresentable()) {
                if (!grow(lane, needed)) {
                    lane.count = 0;
                    return false;
                }
            } else if (!shrink(lane, needed)) {
                lane.count = 0;
                return true;
            }
            gather.rows(table, rows, lane.from, lane.count, builder);
        }
        builder.commit();
        if (!coalesces || builder.rows() == limits.rows() || builder.capacity() > blockBytes) {
            release(lane);
        } else if (builder.rows() >= lane.plannedRows) {
            if (isNearlyFull(builder)) {
                release(lane);
            } else {
                estimator.observe(builder);
                arrange(lane);
            }
        }
        return true;
    }

    /** Moves to a larger slab, because the rows have proved longer than was estimated. */
    private boolean grow(LaneBuffer lane, long needed) {
        if (needed > blockBytes) {
            lane.builder.rollBack();
        }
        if (allocate(lane, slabBytes(Math.max(Math.min(needed, blockBytes), lane.builder.capacity() * 5L / 4)))) {
            return true;
        }
        lane.builder.rollBack();
        if (lane.builder.rows() == 0) {
            release(lane);
        }
        return false;
    }

    /** Rolls back a piece that no slab can hold. Returns false if, rather than a smaller piece, it needs a new slab. */
    private boolean shrink(LaneBuffer lane, long needed) {
        BlockBuilder builder = lane.builder;
        builder.rollBack();
        if (lane.count > 1 && (builder.rows() == 0 || !isNearlyFull(builder))) {
            long bytes = builder.bytes();
            double share = needed == Long.MAX_VALUE ? 0.5 : (double) (blockBytes - bytes) / (double) (needed - bytes);
            lane.count = (int) Math.max(1, lane.count * Math.min(share, 1) * 0.9);
            return true;
        }
        if (builder.rows() == 0) {
            if (needed > limits.rowBytes()) {
                String problem = needed == Long.MAX_VALUE
                        ? "has more values than its offsets or run ends can count."
                        : "needs " + needed + " bytes, and the limit is " + limits.rowBytes()
                                + " bytes. Raise maxRowBytes.";
                throw new ExchangeException(
                        ExchangeException.Kind.MEMORY, "A row of exchange '" + limits.exchange() + "' " + problem);
            }
            lane.neededBytes = (int) needed;
        }
        release(lane);
        return false;
    }

    private boolean isNearlyFull(BlockBuilder builder) {
        return builder.bytes() >= blockBytes - blockBytes / 8;
    }

    private int slabBytes(long atLeast) {
        return (int) Math.min(blockBytes, BlockFormat.align(Math.max(atLeast, estimator.slabBytes(limits.rows()))));
    }

    private boolean allocate(LaneBuffer lane, int bytes) {
        ArrowBuf slab = output.tryAllocate(bytes);
        if (slab == null) {
            return false;
        }
        lane.plannedRows = estimator.plan(lane.builder, bytes, limits.rows());
        ArrowBuf old = lane.builder.arrange(slab, bytes, estimator.rooms());
        if (old == null) {
            slabs++;
        } else {
            output.free(old);
        }
        return true;
    }

    private void arrange(LaneBuffer lane) {
        lane.plannedRows = estimator.plan(lane.builder, lane.builder.capacity(), limits.rows());
        lane.builder.arrange(estimator.rooms());
    }

    /** Gives up the lane's slab, if it has one: as a block if there are rows in it. */
    private void release(LaneBuffer lane) {
        BlockBuilder builder = lane.builder;
        if (builder.hasSlab()) {
            slabs--;
            if (builder.rows() == 0) {
                output.free(builder.takeSlab());
            } else {
                if (lane.dictionaryVersion == dictionaryVersion) {
                    estimator.observe(builder);
                }
                output.emit(lane.number, builder.seal());
            }
        }
    }

    /** Releases the slab of a lane that is no longer wanted. */
    void abandon(int number) {
        LaneBuffer lane = lanes[number];
        if (lane != null) {
            lane.neededBytes = 0;
            release(lane);
        }
    }

    boolean hasStaged() {
        return slabs > 0;
    }

    void flush() {
        for (int i = 0; slabs > 0 && i < created.size(); i++) {
            release(created.get(i));
        }
    }

    void close() {
        for (LaneBuffer lane : created) {
            if (lane.builder.hasSlab()) {
                output.free(lane.builder.takeSlab());
            }
        }
        slabs = 0;
    }
}
