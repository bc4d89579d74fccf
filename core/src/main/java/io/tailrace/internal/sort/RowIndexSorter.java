package io.tailrace.internal.sort;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.order.RowComparator;
import io.tailrace.internal.order.SortPrefixes;
import org.jspecify.annotations.Nullable;

/**
 * Orders the rows of one batch, keeping equal rows as they were, and fastest when they are a few sorted runs. It sorts
 * longs that hold a {@linkplain SortPrefixes sort prefix} above a row number. Rows that tie are sorted again by what
 * comes next: the prefix's lower bits, the bytes after a string's shared start, or the next key. One thread at a time
 * may use it.
 */
final class RowIndexSorter {
    /** Up to so many rows are cheaper to compare one by one. */
    private static final int FEW_ROWS = 6;

    private static final int MAX_DEPTH = 32;

    private final RowComparator order;
    private final BatchView table;
    private final LongSorter longs = new LongSorter();

    private int[] rows = new int[0];
    private int[] spareRows = new int[0];
    /** For each place in {@link #rows}, what it was last sorted by. */
    private long[] ranks = new long[0];

    private long[] prefixes = new long[0];
    private long[] spare = new long[0];

    RowIndexSorter(RowComparator order, BatchView table) {
        this.order = order;
        this.table = table;
    }

    /** The numbers of the rows that the batch has now, in order, from the start of an array that is reused. */
    int[] sort() {
        int count = table.rows;
        if (rows.length < count) {
            int capacity = count + count / 4;
            rows = new int[capacity];
            spareRows = new int[capacity];
            ranks = new long[capacity];
            prefixes = new long[capacity];
            spare = new long[capacity];
        }
        for (int i = 0; i < count; i++) {
            rows[i] = i;
        }
        sort(0, count, 0, 0, 0);
        return rows;
    }

    /** Sorts ascending row numbers that are equal before this key, and in its first {@code skipBytes}. */
    private void sort(int from, int to, int key, long skipBytes, int depth) {
        int count = to - from;
        if (key == order.size()) {
            return;
        }
        if (count <= FEW_ROWS || depth == MAX_DEPTH) {
            compareSort(from, to, key);
            return;
        }
        ColumnView column = order.column(table, key);
        int[] picked = count == table.rows ? null : rows;
        SortPrefixes.fill(order.key(key), column, picked, from, count, skipBytes, prefixes);
        int runs = longs.findRuns(prefixes, count);
        long least = longs.least(prefixes, count, runs);
        long greatest = longs.greatest(prefixes, count, runs);
        if (least == greatest) {
            sortTied(from, to, key, skipBytes, SortPrefixes.decides(column, least), depth);
            return;
        }
        int rowBits = Integer.SIZE - Integer.numberOfLeadingZeros(table.rows);
        int rangeBits = Long.SIZE - Long.numberOfLeadingZeros(greatest - least);
        int dropped = Math.max(0, rangeBits + rowBits - (Long.SIZE - 1));
        pack(picked, from, count, least, dropped, rowBits);
        long[] sorted = longs.sort(prefixes, spare, count, runs, rowBits, rangeBits - dropped + rowBits);
        boolean decided = dropped == 0 && SortPrefixes.decides(column, least) && SortPrefixes.decides(column, greatest);
        unpackRows(sorted, from, count, rowBits);
        if (decided && key + 1 == order.size()) {
            return;
        }
        System.arraycopy(sorted, 0, ranks, from, count);
        int start = from;
        while (start < to) {
            int end = start + 1;
            while (end < to && (ranks[end] ^ ranks[start]) >>> rowBits == 0) {
                end++;
            }
            if (end - start > 1) {
                sort(start, end, decided ? key + 1 : key, decided ? 0 : skipBytes, depth + 1);
            }
            start = end;
        }
    }

    private void pack(int @Nullable [] picked, int from, int count, long least, int dropped, int rowBits) {
        long[] values = prefixes;
        for (int i = 0; i < count; i++) {
            values[i] = (((values[i] - least) >>> dropped) << rowBits) | ColumnView.row(picked, from + i);
        }
    }

    private void unpackRows(long[] sorted, int from, int count, int rowBits) {
        int[] target = rows;
        int mask = (int) ((1L << rowBits) - 1);
        for (int i = 0; i < count; i++) {
            target[from + i] = (int) sorted[i] & mask;
        }
    }

    /** Sorts rows that all have one prefix. */
    private void sortTied(int from, int to, int key, long skipBytes, boolean decided, int depth) {
        int equal = decided ? to : from + 1;
        while (equal < to && order.compareKey(key, table, rows[from], table, rows[equal]) == 0) {
            equal++;
        }
        if (equal == to) {
            sort(from, to, key + 1, 0, depth + 1);
            return;
        }
        long shared = Long.MAX_VALUE;
        for (int i = equal; i < to && shared > skipBytes; i++) {
            shared = Math.min(shared, RowComparator.sharedBytes(order.column(table, key), rows[from], rows[i]));
        }
        if (shared > skipBytes) {
            sort(from, to, key, shared, depth + 1);
        } else {
            compareSort(from, to, key);
        }
    }

    private void compareSort(int from, int to, int key) {
        if (to - from < 2) {
            return;
        }
        int middle = (from + to) >>> 1;
        compareSort(from, middle, key);
        compareSort(middle, to, key);
        if (order.compare(key, table, rows[middle - 1], table, rows[middle]) <= 0) {
            return;
        }
        System.arraycopy(rows, from, spareRows, from, middle - from);
        int a = from;
        int b = middle;
        for (int at = from; a < middle; at++) {
            boolean takesB = b < to && order.compare(key, table, rows[b], table, spareRows[a]) < 0;
            rows[at] = takesB ? rows[b++] : spareRows[a++];
        }
    }
}
