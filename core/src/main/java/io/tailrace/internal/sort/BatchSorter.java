package io.tailrace.internal.sort;

import io.tailrace.data.Batch;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BlockFormat;
import io.tailrace.internal.block.BlockLimits;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.gather.RowCopier;
import io.tailrace.internal.order.RowComparator;
import io.tailrace.internal.partition.BlockCoalescer;
import io.tailrace.internal.schema.ResolvedSchema;
import io.tailrace.spec.SortKey;
import java.util.ArrayDeque;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Sorts rows in memory, keeping equal rows in the order added. It sorts a few megabytes at a time as they come, while
 * they are in cache, and merges those runs at the end. One thread at a time may use it, and once it has run out of memory
 * it can only be closed.
 */
public final class BatchSorter implements AutoCloseable {
    private static final int RUN_ROWS = 1 << 16;
    private static final int RUN_BYTES = 8 << 20;
    private static final int OUTPUT_BYTES = 1 << 20;

    private final BlockLayout layout;
    private final List<SortKey> keys;
    private final BufferAllocator allocator;
    private final BlockAllocator memory;
    private final BlockLimits limits;
    private final BatchView input;
    private final BlockReader reader;
    private final RowIndexSorter sort;
    private final BlockCoalescer unsorted;
    private final RowCopier copier;
    private final ArrayDeque<Block> runs = new ArrayDeque<>();

    private long bytes;
    private @Nullable BlockMerger merger;

    /** A dictionary-encoded field has the type of its values. Sorted batches have at most {@code batchRows} rows. */
    public BatchSorter(Schema schema, List<SortKey> keys, int batchRows, int maxRowBytes, BufferAllocator allocator) {
        this(BlockLayout.of(new ResolvedSchema(schema, null)), keys, batchRows, maxRowBytes, allocator, RUN_ROWS);
    }

    BatchSorter(
            BlockLayout layout,
            List<SortKey> keys,
            int batchRows,
            int maxRowBytes,
            BufferAllocator allocator,
            int runRows) {
        this.layout = layout;
        this.keys = keys;
        this.allocator = allocator;
        BufferPool pool = new BufferPool(0);
        memory = size -> pool.allocate(allocator, size);
        int blockBytes = Math.max(OUTPUT_BYTES, BlockFormat.minBlockBytes(layout));
        limits = new BlockLimits("sort", batchRows, blockBytes, maxRowBytes);
        BlockLimits run = limits.withSize(runRows, Math.max(RUN_BYTES, limits.bytes()));
        input = new BatchView(layout);
        reader = new BlockReader(layout);
        sort = new RowIndexSorter(new RowComparator(layout, keys), reader.table);
        unsorted = new BlockCoalescer(layout, run, memory);
        copier = new RowCopier(layout);
    }

    /**
     * Copies the rows. The caller keeps the vectors.
     *
     * @throws org.apache.arrow.memory.OutOfMemoryException if the allocator refuses
     */
    public void add(VectorSchemaRoot root, DictionaryProvider dictionaries) {
        if (merger != null) {
            throw new IllegalStateException("Rows cannot be added once the sorted ones are being read.");
        }
        input.borrow(root, dictionaries);
        unsorted.add(input, null, 0, input.rows);
        sortRuns();
    }

    /** The memory in sorted runs. The sorter needs up to 24 MiB more, besides single rows that are larger. */
    public long bytes() {
        return bytes;
    }

    /** The next rows, which the caller owns, or null after the last. */
    public @Nullable Batch next() {
        if (merger == null) {
            unsorted.flush();
            sortRuns();
            merger = new BlockMerger(layout, keys, runs.size(), limits, memory);
        }
        Block block = merger.poll();
        while (block == null && !merger.isFinished()) {
            // A merge first asks for each run in turn, and a run is one block.
            if (runs.isEmpty()) {
                merger.end();
            } else {
                merger.offer(runs.remove(), true);
            }
            block = merger.poll();
        }
        return block == null ? null : reader.read(block, true, allocator);
    }

    private void sortRuns() {
        for (Block next = unsorted.poll(); next != null; next = unsorted.poll()) {
            try (Block block = next) {
                reader.open(block, true);
                runs.add(copier.block(reader.table, sort.sort(), 0, block.rows(), memory));
            }
            bytes += runs.getLast().retainedBytes();
        }
    }

    @Override
    public void close() {
        unsorted.close();
        runs.forEach(Block::close);
        runs.clear();
        if (merger != null) {
            merger.close();
        }
    }
}
