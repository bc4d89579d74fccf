package io.tailrace.internal.partition;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.order.RowComparator;
import io.tailrace.internal.order.SortKeyEncoder;
import io.tailrace.internal.order.SortPrefixes;
import io.tailrace.internal.partition.EncodedSplitPoints.Cut;
import io.tailrace.spec.SplitPoints;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Routes by split points: a binary search on the first key's sort prefix, then a full comparison on a tie. */
final class RangeRouter implements RowRouter {
    private static final int ROWS_AT_ONCE = 1024;

    /** Steps of the golden ratio spread any stretch of rows evenly from 0 to 1. */
    private static final double TURN_STEP = 0.6180339887498949;

    private final BatchView table;
    private final RowComparator order;
    private final SortKeyEncoder encoder;
    private final Cut[] cuts;
    /** The cuts' prefixes, padded with the greatest to a power of two that is more than their number. */
    private final long[] bounds;
    /** For the first cut with each prefix, the index after the last. */
    private final int[] ends;
    /** For the first cut with each key, the position from 0 to 1 that was given to the last row with that key. */
    private final double[] turns;

    private final long[] prefixes = new long[ROWS_AT_ONCE];

    RangeRouter(BatchView table, SplitPoints points) {
        this.table = table;
        cuts = EncodedSplitPoints.of(points).cuts.toArray(Cut[]::new);
        order = new RowComparator(table.layout, points.keys());
        encoder = new SortKeyEncoder(
                order,
                Arrays.stream(cuts).mapToInt(cut -> cut.key().bytes.length).reduce(1, Math::max));
        bounds = new long[Math.max(1, 2 * Integer.highestOneBit(cuts.length))];
        Arrays.setAll(bounds, i -> i < cuts.length ? cuts[i].key().prefix : Long.MAX_VALUE);
        ends = new int[cuts.length];
        for (int i = cuts.length - 1; i >= 0; i--) {
            ends[i] = i + 1 < cuts.length && bounds[i + 1] == bounds[i] ? ends[i + 1] : i + 1;
        }
        turns = new double[cuts.length];
    }

    @Override
    public void route(int @Nullable [] rows, int from, int count, int[] out) {
        ColumnView first = order.column(table, 0);
        for (int done = 0; done < count; done += ROWS_AT_ONCE) {
            int n = Math.min(ROWS_AT_ONCE, count - done);
            SortPrefixes.fill(order.key(0), first, rows, from + done, n, 0, prefixes);
            search(n, out, done);
            for (int i = 0; i < n; i++) {
                int cut = out[done + i];
                if (bounds[cut] == prefixes[i] && cut < cuts.length) {
                    out[done + i] = settle(cut, ColumnView.row(rows, from + done + i));
                }
            }
        }
    }

    /** Counts the bounds below each prefix. One step for all rows at a time leaves no branch and no chain of loads. */
    private void search(int count, int[] out, int at) {
        Arrays.fill(out, at, at + count, 0);
        for (int step = bounds.length / 2; step > 0; step /= 2) {
            for (int i = 0; i < count; i++) {
                long bound = bounds[out[at + i] + step - 1];
                long difference = bound - prefixes[i];
                long below = (difference ^ ((bound ^ prefixes[i]) & (difference ^ bound))) >> 63;
                out[at + i] += step & (int) below;
            }
        }
    }

    /** The partition of a row that has the prefix of this cut, and of no earlier one. */
    private int settle(int firstCut, int row) {
        int low = firstCut;
        int high = ends[firstCut];
        if (order.size() > 1 || !SortPrefixes.decides(order.column(table, 0), bounds[firstCut])) {
            encoder.encode(table, row);
            low = firstAfter(low, high, 1);
            high = firstAfter(low, high, 0);
        }
        if (low == high) {
            return low;
        }
        double next = turns[low] + TURN_STEP;
        double turn = next >= 1 ? next - 1 : next;
        turns[low] = turn;
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (cuts[middle].shareBelow() <= turn) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    /** The first cut to which the encoded row compares as less than {@code least}. */
    private int firstAfter(int from, int to, int least) {
        int low = from;
        int high = to;
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (encoder.compareTo(cuts[middle].key().bytes) >= least) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }
}
