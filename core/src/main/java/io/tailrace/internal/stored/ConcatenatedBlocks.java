package io.tailrace.internal.stored;

import static java.util.Objects.requireNonNull;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BlockLimits;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.partition.BlockCoalescer;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One task's blocks after another's. Small ones are coalesced, since a task may have few rows for a partition. */
final class ConcatenatedBlocks implements StoredBlocks {
    /** Of stored blocks: the caller's batch, and three to decode. Of slabs: two while one grows, and two that are full. */
    static final int WORKING_BLOCKS = 4;

    private final List<SpanScanner> scanners;
    private final boolean bySection;
    private final BlockLimits limits;
    private final BlockReader reader;
    private final BlockCoalescer coalescer;

    /** A block that is large enough by itself, and follows those of the coalescer. */
    private @Nullable Block waiting;

    private int section = -1;
    private int current;

    /** Takes ownership of the scanners. By section, it goes through all of them for each, and no block mixes two. */
    ConcatenatedBlocks(
            List<SpanScanner> scanners,
            boolean bySection,
            BlockLayout layout,
            BlockLimits limits,
            BlockAllocator memory) {
        this.scanners = scanners;
        this.bySection = bySection;
        this.limits = limits;
        reader = new BlockReader(layout);
        coalescer = new BlockCoalescer(layout, limits, memory);
    }

    @Override
    public @Nullable Block next() throws IOException {
        while (coalescer.isEmpty() && waiting == null && section != SpanScanner.END) {
            if (current < scanners.size()) {
                SpanScanner scanner = scanners.get(current);
                if (scanner.peekSection() > (bySection ? section : SpanScanner.END - 1)) {
                    current++;
                } else {
                    takeFrom(scanner);
                }
            } else if (coalescer.hasStaged()) {
                coalescer.flush();
            } else {
                section = SpanScanner.nextSection(scanners);
                current = 0;
            }
        }
        if (!coalescer.isEmpty()) {
            return coalescer.poll();
        }
        Block block = waiting;
        waiting = null;
        return block;
    }

    private void takeFrom(SpanScanner scanner) throws IOException {
        try (Block block = requireNonNull(scanner.next())) {
            try {
                reader.open(block, false);
            } catch (ExchangeException e) {
                throw scanner.blame(e);
            }
            if (block.rows() < limits.rows() / 8 && block.bytes() < limits.bytes() / 8) {
                coalescer.add(reader.table, null, 0, block.rows());
            } else {
                coalescer.flush();
                waiting = block.share();
            }
        }
    }

    @Override
    public int section() {
        return section;
    }

    @Override
    public void close() {
        if (waiting != null) {
            waiting.close();
        }
        coalescer.close();
        scanners.forEach(SpanScanner::close);
    }
}
