package io.tailrace.internal.sort;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BlockLimits;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.order.RowComparator;
import io.tailrace.internal.order.SortPrefixes;
import io.tailrace.internal.partition.BlockCoalescer;
import io.tailrace.spec.SortKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Merges sorted senders' blocks into sorted blocks, and never waits: when it needs a block it says from which sender.
 * One thread at a time may use it, and once it has thrown it can only be closed.
 *
 * <p>It has no heap and makes no choice row by row. Each step looks a window ahead in every sender's block. The least
 * of the rows found there is the <em>bound</em>: no row still to come is before it, so all rows up to it can go. If
 * they are one sender's they are copied as a run. Otherwise they are laid end to end, ordered by
 * {@link RowIndexSorter}, and gathered a column at a time.
 *
 * <p>It holds a block for each sender, and up to {@link #WORKING_BLOCKS} more.
 */
public final class BlockMerger implements AutoCloseable {
    /** A step's rows laid end to end, two blocks that they fill, and one being filled while it moves to a larger slab. */
    public static final int WORKING_BLOCKS = 5;

    private static final int MAX_WINDOW = 1 << 16;
    private static final int CHECKED_AT_ONCE = 1024;

    private final RowComparator order;
    private final BlockLimits step;
    private final BlockAllocator memory;
    private final int senders;
    private final BlockReader reader;
    private final BlockConcatenator concatenation;
    private final RowIndexSorter sort;
    private final BlockCoalescer output;
    /** The senders that have not ended, in order. */
    private final List<MergeCursor> live = new ArrayList<>();
    /** Those that give rows to the current step. */
    private final List<MergeCursor> parts = new ArrayList<>();

    private final long[] prefixes = new long[CHECKED_AT_ONCE];

    private int started;
    private @Nullable MergeCursor wanted;
    private int window;
    private long toSkip;
    private long toYield = Long.MAX_VALUE;

    public BlockMerger(BlockLayout layout, List<SortKey> keys, int senders, BlockLimits limits, BlockAllocator memory) {
        order = new RowComparator(layout, keys);
        this.senders = senders;
        this.memory = memory;
        step = limits.withSize(2 * limits.rows(), limits.bytes());
        reader = new BlockReader(layout);
        concatenation = new BlockConcatenator(layout);
        sort = new RowIndexSorter(order, reader.table);
        output = new BlockCoalescer(layout, limits, memory);
        window = Math.max(1, limits.rows() / Math.max(1, senders));
        wantNextToStart();
    }

    /** Skips so many rows, and then yields at most {@code limit}. Call it before the first {@link #poll}. */
    public void restrictTo(long offset, long limit) {
        toSkip = offset;
        toYield = limit;
    }

    /** The next block, which the caller owns; or null if it {@link #isFinished} or needs one from {@link #wanted}. */
    public @Nullable Block poll() {
        while (output.isEmpty() && wanted == null && hasMore()) {
            step();
        }
        if (!hasMore()) {
            output.flush();
        }
        return output.poll();
    }

    /** Lets {@link #poll} yield the merged rows that were waiting to fill a block. */
    public void flush() {
        output.flush();
    }

    /** Whether {@link #poll} has yielded every row, or as many as the limit. */
    public boolean isFinished() {
        return !hasMore() && output.isEmpty() && !output.hasStaged();
    }

    /** Whether it has nothing to yield, even if flushed, until it gets a block or the end of {@link #wanted}. */
    public boolean isWaiting() {
        return wanted != null && hasMore() && output.isEmpty() && !output.hasStaged();
    }

    /** The sender that the merge cannot go on without. */
    public int wanted() {
        return Objects.requireNonNull(wanted).sender;
    }

    /**
     * Takes ownership of the wanted sender's next raw block, even if it throws.
     *
     * @param trusted whether this process made the block, so that only its order need be checked
     * @throws ExchangeException if the block is corrupt or its rows are out of order
     */
    public void offer(Block raw, boolean trusted) {
        MergeCursor cursor = Objects.requireNonNull(wanted);
        try {
            reader.open(raw, trusted);
            checkOrder(cursor, reader.table);
        } catch (RuntimeException | Error e) {
            raw.close();
            throw e;
        }
        cursor.load(raw, reader.table);
        wantNextToStart();
    }

    /** Says that the wanted sender has no more blocks. */
    public void end() {
        MergeCursor cursor = Objects.requireNonNull(wanted);
        live.remove(cursor);
        cursor.close();
        wantNextToStart();
    }

    @Override
    public void close() {
        live.forEach(MergeCursor::close);
        live.clear();
        output.close();
    }

    private boolean hasMore() {
        return toYield > 0 && !live.isEmpty();
    }

    private void wantNextToStart() {
        wanted = started < senders ? new MergeCursor(started++, reader.table.layout) : null;
        if (wanted != null) {
            live.add(wanted);
        }
    }

    /** A cursor keeps its consumed block until the next has come, so that the rows on either side can be compared. */
    private void checkOrder(MergeCursor cursor, BatchView next) {
        BatchView last = cursor.table;
        if (last.rows > 0 && order.compare(0, last, last.rows - 1, next, 0) > 0) {
            throw outOfOrder(cursor, 0);
        }
        ColumnView first = order.column(next, 0);
        for (int from = 0; from < next.rows - 1; from += CHECKED_AT_ONCE - 1) {
            int count = Math.min(CHECKED_AT_ONCE, next.rows - from);
            SortPrefixes.fill(order.key(0), first, null, from, count, 0, prefixes);
            for (int i = nextNotAscending(1, count); i < count; i = nextNotAscending(i + 1, count)) {
                int key = prefixes[i] == prefixes[i - 1] && SortPrefixes.decides(first, prefixes[i]) ? 1 : 0;
                if (order.compare(key, next, from + i - 1, next, from + i) > 0) {
                    throw outOfOrder(cursor, from + i);
                }
            }
        }
    }

    /** The next prefix that does not ascend. A loop with no call in it keeps its values in registers. */
    private int nextNotAscending(int from, int count) {
        long[] values = prefixes;
        for (int i = from; i < count; i++) {
            if (values[i] <= values[i - 1]) {
                return i;
            }
        }
        return count;
    }

    private ExchangeException outOfOrder(MergeCursor cursor, int row) {
        long number = cursor.rowsBefore + cursor.table.rows + row;
        return new ExchangeException(
                ExchangeException.Kind.UNSORTED,
                "Sender " + cursor.sender + " of exchange '" + step.exchange() + "' is not sorted by " + order
                        + ": of its rows for this receiver, row " + number + " belongs before row " + (number - 1)
                        + ".");
    }

    private void step() {
        MergeCursor bound = findBound();
        boolean atWindow = bound.remaining() > window;
        long rows = takeUpTo(bound);
        boolean joins = parts.size() > 1 && rows > toSkip;
        double fullness = joins ? (double) rows / step.rows() : 0;
        if (joins && fullness <= 1) {
            fullness = Math.max(fullness, (double) concatenation.measure(parts) / step.bytes());
        }
        // With a window of one, a step is the least row alone, so this ends.
        if (fullness > 1) {
            window = (int) Math.max(1, window * Math.max(0.25, 0.75 / fullness));
            return;
        }
        if (atWindow && fullness < 0.5) {
            window = Math.min(MAX_WINDOW, window + 1 + window / 2);
        }
        int skipped = (int) Math.min(Math.min(rows, toSkip), Integer.MAX_VALUE);
        int yielded = (int) Math.min(rows - Math.min(rows, toSkip), toYield);
        if (joins) {
            try (Block joined = concatenation.join(parts, memory)) {
                reader.open(joined, true);
                output.add(reader.table, sort.sort(), skipped, yielded);
            }
        } else if (yielded > 0) {
            output.add(bound.table, null, bound.row + skipped, yielded);
        }
        toSkip -= Math.min(rows, toSkip);
        toYield -= yielded;
        parts.forEach(part -> part.row += part.count);
        wanted = bound.remaining() == 0 ? bound : null;
    }

    private int lastInWindow(MergeCursor cursor) {
        return cursor.row + Math.min(window, cursor.remaining()) - 1;
    }

    /** Of equal rows the first is kept, because a tie goes to the lower sender. */
    private MergeCursor findBound() {
        MergeCursor bound = live.get(0);
        for (int i = 1; i < live.size(); i++) {
            MergeCursor other = live.get(i);
            if (order.compare(0, other.table, lastInWindow(other), bound.table, lastInWindow(bound)) < 0) {
                bound = other;
            }
        }
        return bound;
    }

    /** Lists the cursors that have rows up to the bound, and returns how many rows that is. */
    private long takeUpTo(MergeCursor bound) {
        parts.clear();
        long rows = 0;
        for (MergeCursor cursor : live) {
            int end = cursor.sender == bound.sender ? lastInWindow(bound) + 1 : firstAfter(cursor, bound);
            cursor.count = end - cursor.row;
            if (cursor.count > 0) {
                parts.add(cursor);
                rows += cursor.count;
            }
        }
        return rows;
    }

    /** The first probe is the cursor's next row, which ends the search for a sender whose rows come later. */
    private int firstAfter(MergeCursor cursor, MergeCursor bound) {
        int boundRow = lastInWindow(bound);
        int tie = cursor.sender < bound.sender ? 1 : 0;
        int low = cursor.row;
        int high = lastInWindow(cursor);
        for (int probe = low; low < high; probe = (low + high) >>> 1) {
            if (order.compare(0, cursor.table, probe, bound.table, boundRow) < tie) {
                low = probe + 1;
            } else {
                high = probe;
            }
        }
        return low;
    }
}
