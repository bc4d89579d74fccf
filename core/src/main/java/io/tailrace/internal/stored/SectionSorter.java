package io.tailrace.internal.stored;

import static java.util.Objects.requireNonNull;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.partition.BatchSplitter;
import io.tailrace.internal.partition.RowRouter;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.internal.wire.BlockEncoder;
import io.tailrace.internal.wire.BlockEncoding;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Function;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.jspecify.annotations.Nullable;

/**
 * Puts rows in the order of their sections, keeping their order within each: a radix sort whose passes are
 * {@link BatchSplitter}s. One thread at a time.
 *
 * <pre>
 * batches -> splitter -> SpillingQueues -> a section's blocks -> DataObjectWriter
 *                                      \-> a group of sections -> the next pass
 * </pre>
 *
 * <p>With too many sections to give each a slab of a useful size, a lane stands for a group of them. The groups are
 * split one after another at the end. So a section's blocks are full, however many sections and rows there are.
 */
final class SectionSorter implements BatchSplitter.Target, AutoCloseable {
    /** Encoding a smaller block costs more than it saves. */
    private static final int MIN_ENCODED_BYTES = 2 << 10;

    /** A group with few rows gets slabs down to this size, since fresh memory is slow to touch. */
    private static final int MIN_GROUP_SLAB_BYTES = 16 << 10;

    /** What all passes share. */
    record Context(
            Exchange exchange,
            BlockLayout layout,
            WriterLimits limits,
            BlockAllocator memory,
            SpillFolder spill,
            BlockEncoder encoder,
            BlockEncoding encoding,
            DataObjectWriter output) {}

    private final Context context;
    private final int firstSection;
    private final int sections;
    private final int shift;
    private final long heldLimitBytes;
    private final long[] laneBytes;
    private final SpillingQueues queues;
    private final BatchSplitter splitter;
    private @Nullable SectionRouter router;

    /** Where there is no router, the section that gets the next block. */
    private int turn;

    /** The first pass, over all sections. */
    static SectionSorter of(Context context, int task) {
        Partitioning partitioning = context.exchange.partitioning();
        int partitions = context.exchange.partitions();
        long held = context.limits.heldBytes();
        if (partitioning instanceof Partitioning.Broadcast) {
            return new SectionSorter(context, 0, 1, held, Integer.MAX_VALUE, null);
        }
        if (ExchangeKernels.lanes(context.exchange) == 1 && !(partitioning instanceof Partitioning.Custom)) {
            SectionSorter dealer = new SectionSorter(context, 1, partitions, held, Integer.MAX_VALUE, null);
            dealer.turn = task % partitions;
            return dealer;
        }
        return new SectionSorter(
                context,
                0,
                partitions + 1,
                held,
                Integer.MAX_VALUE,
                table -> requireNonNull(RowRouter.of(partitioning, partitions, table)));
    }

    /** A router gives one less than a row's place among these sections, as {@link RowRouter#EVERY_PARTITION} is of 0. */
    private SectionSorter(
            Context context,
            int firstSection,
            int sections,
            long heldLimitBytes,
            long expectedBytes,
            @Nullable Function<BatchView, RowRouter> routers) {
        this.context = context;
        this.firstSection = firstSection;
        this.sections = sections;
        this.heldLimitBytes = heldLimitBytes;
        shift = routers == null ? 0 : context.limits.shift(sections);
        int lanes = routers == null ? 1 : ((sections - 1) >> shift) + 1;
        laneBytes = new long[lanes];
        // Some room is left for the next pass.
        queues =
                new SpillingQueues(shift == 0 ? heldLimitBytes : heldLimitBytes / 4 * 3, context.spill, context.memory);
        long useful = Math.max(
                Math.max(MIN_GROUP_SLAB_BYTES, 4L * ExchangeKernels.minFrameBytes(context.layout)),
                4 * expectedBytes / lanes);
        int blockBytes = Math.min(context.limits.blockBytes(lanes), BufferPool.capacityWithin(useful));
        splitter = new BatchSplitter(
                context.layout, ExchangeKernels.limits(context.exchange, blockBytes), lanes, this, table -> {
                    router = routers == null ? null : new SectionRouter(routers.apply(table), 1, shift, lanes);
                    return router;
                });
    }

    /** Copies the rows. A failure of the storage is an {@link UncheckedIOException}. */
    void add(VectorSchemaRoot rows, DictionaryProvider dictionaries) {
        splitter.begin(rows, dictionaries, null, 0);
        splitter.advance();
    }

    /** Writes every row to the output. */
    void finish() throws IOException {
        splitter.flush();
        for (int lane = 0; lane << shift < sections; lane++) {
            if (shift == 0) {
                writeSection(lane);
            } else if (laneBytes[lane] > 0) {
                splitGroup(lane);
            }
        }
    }

    private void writeSection(int lane) throws IOException {
        for (Block next = queues.take(lane); next != null; next = queues.take(lane)) {
            try (Block block = next) {
                context.output.append(firstSection + lane, block);
            }
        }
    }

    private void splitGroup(int lane) throws IOException {
        int[] sectionOfRow = new int[context.exchange.batchRows()];
        RowRouter known = (rows, from, count, out) -> {
            for (int i = 0; i < count; i++) {
                out[i] = sectionOfRow[from + i] - 1;
            }
        };
        int first = lane << shift;
        BlockReader reader = new BlockReader(context.layout);
        try (SectionSorter pass = new SectionSorter(
                context,
                firstSection + first,
                Math.min(1 << shift, sections - first),
                heldLimitBytes - queues.heldBytes(),
                laneBytes[lane],
                table -> known)) {
            for (Block next = queues.take(lane); next != null; next = queues.take(lane)) {
                try (Block block = next;
                        Block itsSections = requireNonNull(queues.take(lane))) {
                    SectionRouter.readSections(itsSections, sectionOfRow);
                    reader.open(block, true);
                    pass.splitter.begin(reader.table, null, 0, block.rows());
                    pass.splitter.advance();
                }
            }
            pass.finish();
        }
    }

    @Override
    public void emit(int lane, Block block) {
        try (block) {
            if (router != null && shift > 0) {
                laneBytes[lane] += block.bytes();
                queues.add(lane, block);
                try (Block itsSections = router.takeSections(lane, block.rows(), context.memory)) {
                    queues.add(lane, itsSections);
                }
                return;
            }
            try (Block stored = encode(block)) {
                if (sections == 1) {
                    context.output.append(firstSection, stored);
                } else if (router == null) {
                    queues.add(turn, stored);
                    turn = (turn + 1) % sections;
                } else {
                    queues.add(lane, stored);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** An oversized row stays raw, since encoding takes three times its size. */
    private Block encode(Block raw) {
        boolean encodes = !context.encoding.isNone()
                && raw.bytes() >= MIN_ENCODED_BYTES
                && raw.bytes() <= context.limits.maxBlockBytes();
        Block encoded = encodes ? context.encoder.encode(raw, context.encoding) : null;
        return encoded == null ? raw.share() : encoded;
    }

    @Override
    public ArrowBuf tryAllocate(int bytes) {
        return context.memory.allocate(bytes);
    }

    @Override
    public void close() {
        splitter.close();
        queues.close();
    }
}
