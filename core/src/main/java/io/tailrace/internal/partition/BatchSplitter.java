package io.tailrace.internal.partition;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockFormat;
import io.tailrace.internal.block.BlockLimits;
import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.column.PhysicalType;
import io.tailrace.internal.column.RawMemory;
import io.tailrace.internal.gather.RowGather;
import io.tailrace.spec.Partitioning;
import java.util.function.Function;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.jspecify.annotations.Nullable;

/**
 * Turns batches into blocks for each lane. One thread at a time may use it.
 *
 * <pre>
 * batch -> chunk -> RowRouter -> RowsByLane -> RowGather, a column at a time for all lanes -> LaneBuffers -> Output
 * </pre>
 *
 * <p>It holds at most one slab for each lane, and one more while it moves rows to a larger one. A lane's rows keep
 * their order. Each block is one part, has from one to {@link BlockLimits#rows()} rows, and is larger than
 * {@link BlockLimits#bytes()} only if it is a single row. Once {@link #advance} has thrown, it can only be closed.
 */
public final class BatchSplitter implements AutoCloseable {
    /** Enough rows to amortize the cost of visiting a lane, and few enough that a column stays in cache. */
    private static final int CHUNK_ROWS_PER_LANE = 256;

    private static final int MIN_CHUNK_ROWS = 4096;
    private static final int MAX_CHUNK_ROWS = 16_384;

    /** Where slabs come from and blocks go. Its methods must not call the splitter. */
    public interface Target {
        /** An uninitialized buffer of at least this size, which the splitter owns; or null if there is no room yet. */
        @Nullable
        ArrowBuf tryAllocate(int bytes);

        /** Takes back a slab that did not become a block. */
        default void free(ArrowBuf unusedSlab) {
            unusedSlab.close();
        }

        default boolean wants(int lane) {
            return true;
        }

        /** Counts rows that were dropped because their lane was not wanted. */
        default void skipped(int lane, int rows) {}

        /** Takes ownership of a block and with it of its slab, even if the lane is no longer wanted. */
        void emit(int lane, Block block);
    }

    private final Target output;
    private final BatchView table;
    private final @Nullable RowRouter router;
    private final @Nullable RowReplicator replicator;
    private final RowsByLane queue;
    private final RowGather gather;
    private final LaneBuffers buffers;
    private final LaneBuffers.LaneBuffer[] round;
    private final int chunkRows;

    private int[] laneOfRow = new int[0];
    private int @Nullable [] selection;
    private int count;
    private int routed;
    private boolean cold;
    private long hashNanos;
    private long gatherNanos;

    /** Keeps the compiler from dropping the loads that warm the cache. */
    @SuppressWarnings("UnusedVariable")
    private int touched;

    /** Without a partitioning that looks at rows, all rows go to lane 0. */
    public BatchSplitter(
            BlockLayout layout, BlockLimits limits, @Nullable Partitioning partitioning, int lanes, Target output) {
        this(layout, limits, lanes, output, table -> {
            boolean routes = lanes > 1 || partitioning instanceof Partitioning.Custom;
            return routes && partitioning != null ? RowRouter.of(partitioning, lanes, table) : null;
        });
    }

    /** With a router of the caller's, over the view that the splitter points at each batch. */
    public BatchSplitter(
            BlockLayout layout,
            BlockLimits limits,
            int lanes,
            Target output,
            Function<BatchView, @Nullable RowRouter> routers) {
        if (limits.bytes() < BlockFormat.minBlockBytes(layout)) {
            throw new IllegalArgumentException("A block needs at least " + BlockFormat.minBlockBytes(layout)
                    + " bytes, not " + limits.bytes() + ".");
        }
        this.output = output;
        table = new BatchView(layout);
        router = routers.apply(table);
        queue = new RowsByLane(lanes);
        gather = new RowGather(layout);
        buffers = new LaneBuffers(table, gather, limits, lanes, output);
        round = new LaneBuffers.LaneBuffer[Math.min(lanes, MAX_CHUNK_ROWS)];
        chunkRows = Math.max(MIN_CHUNK_ROWS, Math.min(MAX_CHUNK_ROWS, lanes * CHUNK_ROWS_PER_LANE));
        replicator = router != null && router.replicates() ? new RowReplicator(router, lanes, chunkRows) : null;
    }

    /**
     * Borrows a batch and the selection until {@link #advance} returns true.
     *
     * @param selection the rows to keep, ascending, or null for all
     * @param count how many rows the selection lists; it is not used without one
     * @throws IllegalArgumentException naming the column that does not match the schema or is not valid Arrow, or the
     *     partition function that gave no valid partition. No row of the batch has been taken.
     */
    public void begin(VectorSchemaRoot root, DictionaryProvider dictionaries, int @Nullable [] selection, int count) {
        if (routed < this.count || queue.size() > 0) {
            throw new IllegalStateException("The last batch has not been split yet.");
        }
        long start = System.nanoTime();
        int rows = selection == null ? root.getRowCount() : count;
        checkSelection(selection, rows, root.getRowCount());
        table.borrow(root, dictionaries);
        if (rows > 0) {
            buffers.begin(selection, 0, rows);
        }
        long checked = System.nanoTime();
        gatherNanos += checked - start;
        if (router != null && rows > 0) {
            router.begin(root, dictionaries, selection, rows);
            hashNanos += System.nanoTime() - checked;
        }
        this.selection = selection;
        this.count = rows;
        routed = 0;
    }

    /** Borrows picked rows of a checked batch, in any order. A router is not told of it, so must need no vectors. */
    public void begin(BatchView source, int @Nullable [] rows, int from, int picked) {
        table.pointAt(source);
        if (picked > 0) {
            buffers.begin(rows, from, picked);
        }
        selection = rows;
        routed = from;
        count = from + picked;
    }

    /**
     * Stages rows, emitting the blocks that fill.
     *
     * @return true when the batch is done with; false when the output refused memory, and this must be called again
     * @throws io.tailrace.error.ExchangeException of kind MEMORY, for a row over {@link BlockLimits#rowBytes()}
     */
    public boolean advance() {
        long start = System.nanoTime();
        boolean granted = true;
        while (granted && (queue.size() > 0 || routed < count)) {
            if (queue.size() == 0) {
                routeChunk();
                long now = System.nanoTime();
                hashNanos += now - start;
                start = now;
            }
            while (granted && queue.size() > 0) {
                granted = gatherRound();
            }
            long now = System.nanoTime();
            gatherNanos += now - start;
            start = now;
        }
        return granted;
    }

    /** Emits every staged row. It allocates nothing, and may come between two calls of {@link #advance}. */
    public void flush() {
        buffers.flush();
    }

    public boolean hasStaged() {
        return buffers.hasStaged();
    }

    /** The time spent so far in choosing lanes. */
    public long hashNanos() {
        return hashNanos;
    }

    /** The time spent so far in checking and copying rows, with that inside the output's methods. */
    public long gatherNanos() {
        return gatherNanos;
    }

    /** Drops the staged rows, and frees their slabs. */
    @Override
    public void close() {
        buffers.close();
    }

    private static void checkSelection(int @Nullable [] selection, int picked, int rowCount) {
        int last = -1;
        for (int i = 0; selection != null && i < picked; i++) {
            if (selection[i] <= last || selection[i] >= rowCount) {
                throw new IllegalArgumentException("A selection must ascend within the batch's " + rowCount + " rows.");
            }
            last = selection[i];
        }
    }

    private void routeChunk() {
        int rows = count - routed;
        if (router == null) {
            queue.fill(0, selection, routed, rows);
        } else if (replicator != null) {
            rows = replicator.fill(queue, selection, routed, rows);
        } else {
            rows = Math.min(rows, chunkRows);
            if (laneOfRow.length < rows) {
                laneOfRow = new int[Math.min(2 * rows, chunkRows)];
            }
            router.route(selection, routed, rows, laneOfRow);
            queue.fill(laneOfRow, selection, routed, rows);
            cold = selection == null && queue.size() > 1;
        }
        routed += rows;
    }

    /** Gives each waiting lane as many rows as its slab should hold. Returns false if memory was refused. */
    private boolean gatherRound() {
        boolean granted = true;
        int taken = 0;
        int most = gather.carriesAllWhole() ? round.length : 1;
        while (granted && taken < most && queue.size() > 0) {
            int number = queue.remove();
            if (output.wants(number)) {
                LaneBuffers.LaneBuffer lane = buffers.lane(number);
                granted = buffers.prepare(lane, queue.next(number), queue.remaining(number));
                if (granted) {
                    round[taken++] = lane;
                    continue;
                }
            } else {
                buffers.abandon(number);
                output.skipped(number, queue.remaining(number));
                queue.consume(number, queue.remaining(number));
            }
            queue.requeue(number);
        }
        gatherColumns(taken);
        for (int i = 0; i < taken; i++) {
            LaneBuffers.LaneBuffer lane = round[i];
            gather.finish(table, lane.count, lane.builder);
            granted &= buffers.settle(lane, queue.rows());
            queue.consume(lane.number, lane.count);
            queue.requeue(lane.number);
        }
        return granted;
    }

    /** Columns are the outer loop, so that each is fetched from memory once and then serves every lane from cache. */
    private void gatherColumns(int lanes) {
        int[] rows = queue.rows();
        for (ColumnView column : table.columns) {
            if (cold) {
                warm(column, (routed - 1) / chunkRows * chunkRows, routed);
            }
            for (int i = 0; i < lanes; i++) {
                gather.column(column, rows, round[i].from, round[i].count, round[i].builder);
            }
        }
        cold = false;
    }

    private void warm(ColumnView column, int from, int to) {
        PhysicalType type = column.type;
        if (from == to) {
            return;
        }
        switch (type.kind) {
            case FIXED, VIEW ->
                touched += RawMemory.touch(column.first + (long) from * type.width, (long) (to - from) * type.width);
            case BYTES ->
                touched += RawMemory.touch(column.bytesAddress(from), column.offset(to) - column.offset(from));
            case LIST, FIXED_LIST -> warm(column.children[0], (int) column.listStart(from), (int) column.listStart(to));
            case STRUCT -> {
                for (ColumnView child : column.children) {
                    warm(child, from, to);
                }
            }
            default -> {}
        }
    }
}
