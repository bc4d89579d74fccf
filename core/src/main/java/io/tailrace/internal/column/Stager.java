package io.tailrace.internal.column;

import io.tailrace.error.ExchangeException;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/** The block being built for each lane: when it gets a slab, how many rows it is offered, and when it is emitted. */
final class Stager {
    private static final int SAMPLE_ROWS = 256;

    /** One lane's builder, and the piece of the input that is being added to it. */
    static final class Lane {
        final int number;
        final Draft draft;
        int from;
        int count;

        private int plannedRows;
        private long dictionaryVersion;
        /** The size that the lane's next row is known to need, or zero. */
        private int neededBytes;

        private Lane(int number, Layout layout) {
            this.number = number;
            draft = new Draft(layout);
        }
    }

    private final Table table;
    private final Gather gather;
    private final BlockLimits limits;
    private final int blockBytes;
    private final Splitter.Output output;
    private final Forecast forecast;
    private final Draft counter;
    private final @Nullable Lane[] lanes;
    private final List<Lane> created = new ArrayList<>();

    private WholeDictionaries dictionaries;
    private WholeDictionaries spare;
    /** Rows share a block only if they were written under one version. Zero is before the first batch. */
    private long dictionaryVersion;

    private boolean coalesces;
    private int slabs;

    Stager(Table table, Gather gather, BlockLimits limits, int lanes, Splitter.Output output) {
        this.table = table;
        this.gather = gather;
        this.limits = limits;
        blockBytes = limits.bytes() & -8;
        this.output = output;
        forecast = new Forecast(table.layout);
        counter = new Draft(table.layout);
        this.lanes = new Lane[lanes];
        dictionaries = new WholeDictionaries(table.layout);
        spare = new WholeDictionaries(table.layout);
    }

    /** Looks at a new batch, to which the view points. */
    void begin(int @Nullable [] rows, int from, int count) {
        spare.read(table, (blockBytes - BlockFormat.headerBytes(table.layout)) / 2);
        if (dictionaryVersion == 0 || !spare.sameAs(dictionaries)) {
            WholeDictionaries changed = spare;
            spare = dictionaries;
            dictionaries = changed;
            dictionaryVersion++;
            for (int i = 0; i < table.dictionaries.length; i++) {
                gather.carryWhole(i, changed.isWhole(i));
            }
            coalesces = !gather.prunesOrdered();
            gather.rows(table, null, 0, 0, counter);
            forecast.observeEmpty(counter);
            counter.rollBack();
        }
        if (!forecast.isInformed()) {
            gather.rows(table, rows, from, Math.min(count, SAMPLE_ROWS), counter);
            forecast.observe(counter);
            counter.rollBack();
        }
    }

    Lane lane(int number) {
        Lane lane = lanes[number];
        if (lane == null) {
            lane = new Lane(number, table.layout);
            lanes[number] = lane;
            created.add(lane);
        }
        return lane;
    }

    /** Prepares the lane for an attempt at a piece of the waiting rows. Returns false if it was refused a slab. */
    boolean prepare(Lane lane, int from, int waiting) {
        Draft draft = lane.draft;
        if (draft.rows() > 0 && lane.dictionaryVersion != dictionaryVersion) {
            release(lane);
        }
        if (!draft.hasSlab() && !allocate(lane, Math.max(lane.neededBytes, slabBytes(0)))) {
            return false;
        }
        lane.dictionaryVersion = dictionaryVersion;
        lane.from = from;
        lane.count = lane.neededBytes > 0 ? 1 : Math.max(1, Math.min(waiting, lane.plannedRows - draft.rows()));
        lane.neededBytes = 0;
        return true;
    }

    /**
     * Ends the lane's attempt. If that failed, it makes room or tries fewer rows, and leaves in {@link Lane#count} how
     * many were taken, which may be none. Returns false if it was refused a slab.
     */
    boolean settle(Lane lane, int @Nullable [] rows) {
        Draft draft = lane.draft;
        while (!draft.succeeded()) {
            long needed = draft.isUnrepresentable() ? Long.MAX_VALUE : draft.bytes();
            forecast.observe(draft);
            if (needed <= draft.capacity() && (needed <= blockBytes || draft.attemptedRows() == 1)) {
                arrange(lane);
            } else if (draft.capacity() < blockBytes && !draft.isUnrepresentable()) {
                if (!grow(lane, needed)) {
                    lane.count = 0;
                    return false;
                }
            } else if (!shrink(lane, needed)) {
                lane.count = 0;
                return true;
            }
            gather.rows(table, rows, lane.from, lane.count, draft);
        }
        draft.commit();
        if (!coalesces || draft.rows() == limits.rows() || draft.capacity() > blockBytes) {
            release(lane);
        } else if (draft.rows() >= lane.plannedRows) {
            if (isNearlyFull(draft)) {
                release(lane);
            } else {
                forecast.observe(draft);
                arrange(lane);
            }
        }
        return true;
    }

    /** Moves to a larger slab, because the rows have proved longer than was estimated. */
    private boolean grow(Lane lane, long needed) {
        if (needed > blockBytes) {
            lane.draft.rollBack();
        }
        if (allocate(lane, slabBytes(Math.max(Math.min(needed, blockBytes), lane.draft.capacity() * 5L / 4)))) {
            return true;
        }
        lane.draft.rollBack();
        if (lane.draft.rows() == 0) {
            release(lane);
        }
        return false;
    }

    /** Rolls back a piece that no slab can hold. Returns false if, rather than a smaller piece, it needs a new slab. */
    private boolean shrink(Lane lane, long needed) {
        Draft draft = lane.draft;
        draft.rollBack();
        if (lane.count > 1 && (draft.rows() == 0 || !isNearlyFull(draft))) {
            long bytes = draft.bytes();
            double share = needed == Long.MAX_VALUE ? 0.5 : (double) (blockBytes - bytes) / (double) (needed - bytes);
            lane.count = (int) Math.max(1, lane.count * Math.min(share, 1) * 0.9);
            return true;
        }
        if (draft.rows() == 0) {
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

    private boolean isNearlyFull(Draft draft) {
        return draft.bytes() >= blockBytes - blockBytes / 8;
    }

    private int slabBytes(long atLeast) {
        return (int) Math.min(blockBytes, BlockFormat.align(Math.max(atLeast, forecast.slabBytes(limits.rows()))));
    }

    private boolean allocate(Lane lane, int bytes) {
        ArrowBuf slab = output.tryAllocate(bytes);
        if (slab == null) {
            return false;
        }
        lane.plannedRows = forecast.plan(lane.draft, bytes, limits.rows());
        ArrowBuf old = lane.draft.arrange(slab, bytes, forecast.rooms());
        if (old == null) {
            slabs++;
        } else {
            output.free(old);
        }
        return true;
    }

    private void arrange(Lane lane) {
        lane.plannedRows = forecast.plan(lane.draft, lane.draft.capacity(), limits.rows());
        lane.draft.arrange(forecast.rooms());
    }

    /** Gives up the lane's slab, if it has one: as a block if there are rows in it. */
    private void release(Lane lane) {
        Draft draft = lane.draft;
        if (draft.hasSlab()) {
            slabs--;
            if (draft.rows() == 0) {
                output.free(draft.takeSlab());
            } else {
                if (lane.dictionaryVersion == dictionaryVersion) {
                    forecast.observe(draft);
                }
                output.emit(lane.number, draft.seal());
            }
        }
    }

    /** Releases the slab of a lane that is no longer wanted. */
    void abandon(int number) {
        Lane lane = lanes[number];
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
        for (Lane lane : created) {
            if (lane.draft.hasSlab()) {
                output.free(lane.draft.takeSlab());
            }
        }
        slabs = 0;
    }
}
