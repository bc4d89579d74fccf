package io.tailrace.internal.gather;

import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.column.RawMemory;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The indexes into one large dictionary that an attempt has copied, from every column that shares it. */
final class DictionaryPruner {
    /** An index in the high half, and in the low half its place in the other arrays. */
    private long[] uses = new long[0];

    private long[] addresses = new long[0];
    private byte[] widths = new byte[0];
    private int[] entries = new int[0];
    private int count;
    private long maxIndex = Long.MAX_VALUE;

    /** Notes the picked indexes, which were copied to {@code target}. */
    void add(ColumnView column, int @Nullable [] rows, int from, int picked, long target) {
        if (count + picked > uses.length) {
            int capacity = Math.max(count + picked, 2 * count);
            uses = Arrays.copyOf(uses, capacity);
            addresses = Arrays.copyOf(addresses, capacity);
            widths = Arrays.copyOf(widths, capacity);
            entries = new int[capacity];
        }
        int width = column.type.width;
        maxIndex = Math.min(maxIndex, column.type.maxInteger());
        for (int i = 0; i < picked; i++) {
            int row = ColumnView.row(rows, from + i);
            if (!column.isNull(row)) {
                uses[count] = (column.integer(row) << 32) | count;
                addresses[count] = target + (long) i * width;
                widths[count++] = (byte) width;
            } else if (target != BlockBuilder.NOWHERE) {
                RawMemory.put(target, i, width, 0);
            }
        }
    }

    /**
     * Lists the distinct entries in their order, points the copied indexes at that list placed from {@code first}, and
     * forgets them. Returns the number of entries.
     */
    int renumber(long first, BlockBuilder out) {
        Arrays.sort(uses, 0, count);
        boolean written = out.succeeded();
        int distinct = 0;
        for (int i = 0; i < count; i++) {
            int entry = (int) (uses[i] >>> 32);
            if (distinct == 0 || entries[distinct - 1] != entry) {
                entries[distinct++] = entry;
            }
            if (written) {
                int place = (int) uses[i];
                RawMemory.put(addresses[place], 0, widths[place], first + distinct - 1);
            }
        }
        // From zero, no index grows, so each still fits its type.
        if (first > 0 && first + distinct - 1 > maxIndex) {
            out.markUnrepresentable();
        }
        count = 0;
        maxIndex = Long.MAX_VALUE;
        return distinct;
    }

    int[] entries() {
        return entries;
    }
}
