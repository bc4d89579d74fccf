package io.tailrace.internal.order;

import static org.apache.arrow.memory.util.MemoryUtil.getByte;
import static org.apache.arrow.memory.util.MemoryUtil.getLong;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.spec.SortKey;
import java.util.Arrays;

/**
 * Encodes a row's keys as bytes that sort as {@link RowComparator} does, whatever the layout, so that a key can outlive
 * its batch. No encoding is a prefix of another, and one that is truncated at the limit still marks a place in the
 * order.
 */
public final class SortKeyEncoder {
    private static final int END = 0;
    private static final int VALUE = 1;
    private static final int LAST_NULL = 2;

    private final RowComparator order;
    private final int limit;
    private byte[] bytes = new byte[0];
    private int size;
    private int flip;

    public SortKeyEncoder(RowComparator order, int limit) {
        this.order = order;
        this.limit = limit;
    }

    public void encode(BatchView table, int row) {
        size = 0;
        for (int i = 0; i < order.size(); i++) {
            SortKey key = order.key(i);
            ColumnView column = order.column(table, i);
            flip = 0;
            if (column.isNullValue(row)) {
                put(key.nullsFirst() ? END : LAST_NULL);
            } else {
                put(VALUE);
                flip = key.descending() ? -1 : 0;
                value(column, row);
            }
        }
    }

    byte[] copy() {
        return Arrays.copyOf(bytes, size);
    }

    public int compareTo(byte[] other) {
        return Arrays.compareUnsigned(bytes, 0, size, other, 0, other.length);
    }

    private void member(ColumnView column, int row) {
        if (column.isNullValue(row)) {
            put(LAST_NULL);
        } else {
            put(VALUE);
            value(column, row);
        }
    }

    private void value(ColumnView column, int row) {
        switch (column.type.meaning) {
            case INTEGER, BOOLEAN, FLOAT, DAY_TIME, NONE -> putWord(SortPrefixes.of(column, row, 0) ^ Long.MIN_VALUE);
            case MONTH_DAY_NANO -> {
                putWord(SortPrefixes.of(column, row, 0) ^ Long.MIN_VALUE);
                putWord(SortPrefixes.nanosOfDay(column, row));
            }
            case WIDE_INTEGER -> {
                int top = column.type.width - 8;
                for (int at = top; at >= 0; at -= 8) {
                    putWord(getLong(column.bytesAddress(row) + at) ^ (at == top ? Long.MIN_VALUE : 0));
                }
            }
            case BYTES -> string(column.bytesAddress(row), column.bytesLength(row));
            case ENCODED -> value(column.values(), column.valueRow(row));
            case LIST -> {
                int start = (int) column.listStart(row);
                for (int i = 0; i < column.listSize(row) && size < limit; i++) {
                    member(column.children[0], start + i);
                }
                put(END);
            }
            case STRUCT -> {
                for (ColumnView child : column.children) {
                    member(child, row);
                }
            }
        }
    }

    /** The bytes 0 and 1 are escaped by a 1, which leaves 0 to end the string. */
    private void string(long address, long length) {
        for (long i = 0; i < length && size < limit; i++) {
            byte next = getByte(address + i);
            if (next == 0 || next == 1) {
                put(1);
            }
            put(next);
        }
        put(END);
    }

    private void putWord(long word) {
        for (int shift = 56; shift >= 0; shift -= 8) {
            put((int) (word >> shift));
        }
    }

    private void put(int value) {
        if (size < limit) {
            if (size == bytes.length) {
                bytes = Arrays.copyOf(bytes, (int) Math.min(limit, 2L * size + 32));
            }
            bytes[size++] = (byte) (value ^ flip);
        }
    }
}
