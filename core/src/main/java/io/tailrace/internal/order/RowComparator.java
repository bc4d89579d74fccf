package io.tailrace.internal.order;

import static org.apache.arrow.memory.util.MemoryUtil.getByte;
import static org.apache.arrow.memory.util.MemoryUtil.getLong;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.column.RawMemory;
import io.tailrace.spec.SortKey;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** Compares rows of batches of one layout, as {@code docs/ordering.md} specifies. Immutable. */
public final class RowComparator {
    private final SortKey[] keys;
    private final int[] nodes;

    public RowComparator(BlockLayout layout, List<SortKey> keys) {
        this.keys = keys.toArray(SortKey[]::new);
        nodes = keys.stream().mapToInt(key -> layout.column(key.column()).node).toArray();
    }

    public int size() {
        return keys.length;
    }

    public SortKey key(int key) {
        return keys[key];
    }

    public ColumnView column(BatchView table, int key) {
        return table.nodes[nodes[key]];
    }

    /** Negative if row {@code i} of {@code a} comes first, by the keys from {@code firstKey} on. */
    public int compare(int firstKey, BatchView a, int i, BatchView b, int j) {
        int order = 0;
        for (int key = firstKey; order == 0 && key < keys.length; key++) {
            order = compareKey(key, a, i, b, j);
        }
        return order;
    }

    public int compareKey(int key, BatchView a, int i, BatchView b, int j) {
        ColumnView left = column(a, key);
        ColumnView right = column(b, key);
        boolean leftNull = left.isNullValue(i);
        boolean rightNull = right.isNullValue(j);
        if (leftNull || rightNull) {
            return keys[key].nullsFirst() ? Boolean.compare(rightNull, leftNull) : Boolean.compare(leftNull, rightNull);
        }
        int order = values(left, i, right, j);
        return keys[key].descending() ? -order : order;
    }

    @Override
    public String toString() {
        return Arrays.stream(keys).map(SortKey::toString).collect(Collectors.joining(", "));
    }

    /** How many leading bytes two rows share: none unless both are strings or binaries. */
    public static long sharedBytes(ColumnView column, int i, int j) {
        if (column.isNullValue(i) || column.isNullValue(j)) {
            return 0;
        }
        return switch (column.type.meaning) {
            case ENCODED -> sharedBytes(column.values(), column.valueRow(i), column.valueRow(j));
            case BYTES ->
                mismatch(
                        column.bytesAddress(i),
                        column.bytesAddress(j),
                        Math.min(column.bytesLength(i), column.bytesLength(j)));
            default -> 0;
        };
    }

    /** Inside a list or a struct, a null is the greatest value. */
    private static int members(ColumnView a, int i, ColumnView b, int j) {
        boolean leftNull = a.isNullValue(i);
        boolean rightNull = b.isNullValue(j);
        return leftNull || rightNull ? Boolean.compare(leftNull, rightNull) : values(a, i, b, j);
    }

    private static int values(ColumnView a, int i, ColumnView b, int j) {
        return switch (a.type.meaning) {
            case INTEGER, BOOLEAN, FLOAT, DAY_TIME, NONE ->
                Long.compare(SortPrefixes.of(a, i, 0), SortPrefixes.of(b, j, 0));
            case BYTES -> bytes(a.bytesAddress(i), a.bytesLength(i), b.bytesAddress(j), b.bytesLength(j));
            case WIDE_INTEGER -> wideIntegers(a.bytesAddress(i), b.bytesAddress(j), a.type.width);
            case MONTH_DAY_NANO -> {
                int days = Long.compare(SortPrefixes.of(a, i, 0), SortPrefixes.of(b, j, 0));
                yield days != 0 ? days : Long.compare(SortPrefixes.nanosOfDay(a, i), SortPrefixes.nanosOfDay(b, j));
            }
            case ENCODED -> values(a.values(), a.valueRow(i), b.values(), b.valueRow(j));
            case LIST -> lists(a, i, b, j);
            case STRUCT -> structs(a, i, b, j);
        };
    }

    private static int bytes(long a, long aLength, long b, long bLength) {
        long shorter = Math.min(aLength, bLength);
        long at = mismatch(a, b, shorter);
        return at == shorter ? Long.compare(aLength, bLength) : (getByte(a + at) & 0xFF) - (getByte(b + at) & 0xFF);
    }

    /** The first position at which two ranges differ, or their length. */
    private static long mismatch(long a, long b, long length) {
        for (long at = 0; at < length; at += 8) {
            int bytes = (int) Math.min(8, length - at);
            long difference = RawMemory.word(a + at, bytes) ^ RawMemory.word(b + at, bytes);
            if (difference != 0) {
                return at + (Long.numberOfTrailingZeros(difference) >> 3);
            }
        }
        return length;
    }

    private static int wideIntegers(long a, long b, int width) {
        int order = Long.compare(getLong(a + width - 8), getLong(b + width - 8));
        for (int at = width - 16; order == 0 && at >= 0; at -= 8) {
            order = Long.compareUnsigned(getLong(a + at), getLong(b + at));
        }
        return order;
    }

    private static int lists(ColumnView a, int i, ColumnView b, int j) {
        int aStart = (int) a.listStart(i);
        int bStart = (int) b.listStart(j);
        long shorter = Math.min(a.listSize(i), b.listSize(j));
        for (int element = 0; element < shorter; element++) {
            int order = members(a.children[0], aStart + element, b.children[0], bStart + element);
            if (order != 0) {
                return order;
            }
        }
        return Long.compare(a.listSize(i), b.listSize(j));
    }

    private static int structs(ColumnView a, int i, ColumnView b, int j) {
        int order = 0;
        for (int child = 0; order == 0 && child < a.children.length; child++) {
            order = members(a.children[child], i, b.children[child], j);
        }
        return order;
    }
}
