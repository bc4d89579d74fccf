package io.tailrace.internal.order;

import static org.apache.arrow.memory.util.MemoryUtil.getInt;
import static org.apache.arrow.memory.util.MemoryUtil.getLong;

import io.tailrace.internal.column.Bits;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.column.PhysicalType;
import io.tailrace.internal.column.PhysicalType.Kind;
import io.tailrace.internal.column.PhysicalType.Meaning;
import io.tailrace.internal.column.RawMemory;
import io.tailrace.spec.SortKey;
import org.jspecify.annotations.Nullable;

/**
 * Sort prefixes (normalized keys): signed 64-bit numbers in the same order as the values, so that most comparisons need
 * not look at a column. A lower prefix means an earlier value. Equal prefixes mean equal values only where
 * {@link #decides} says so.
 */
public final class SortPrefixes {
    private static final long MILLIS_PER_DAY = 86_400_000L;
    private static final long NANOS_PER_DAY = 1_000_000 * MILLIS_PER_DAY;
    private static final long DAYS_PER_MONTH = 30;

    private SortPrefixes() {}

    /** Whether all values of the column that have this prefix are equal. Nulls and huge decimals share the extremes. */
    public static boolean decides(ColumnView column, long prefix) {
        return prefix != Long.MIN_VALUE && prefix != Long.MAX_VALUE && isExact(column);
    }

    private static boolean isExact(ColumnView column) {
        return switch (column.type.meaning) {
            case INTEGER, WIDE_INTEGER, BOOLEAN, FLOAT, DAY_TIME -> true;
            case ENCODED -> isExact(column.values());
            default -> false;
        };
    }

    /**
     * Writes the prefix of each picked row, from the start of {@code out}.
     *
     * @param skipBytes how many leading bytes all the strings are known to share
     */
    public static void fill(
            SortKey key, ColumnView column, int @Nullable [] rows, int from, int count, long skipBytes, long[] out) {
        PhysicalType type = column.type;
        long flip = key.descending() ? -1 : 0;
        long ofNull = key.nullsFirst() ? Long.MIN_VALUE : Long.MAX_VALUE;
        if (type.kind != Kind.FIXED || type.meaning != Meaning.INTEGER || type.unsigned) {
            for (int i = 0; i < count; i++) {
                int row = ColumnView.row(rows, from + i);
                out[i] = column.isNullValue(row) ? ofNull : of(column, row, skipBytes) ^ flip;
            }
            return;
        }
        integers(column.first, type.width, rows, from, count, flip, out);
        for (int i = 0; column.validity != Bits.ALL_SET && i < count; i++) {
            long valid = -Bits.get(column.validity, ColumnView.row(rows, from + i));
            out[i] = (out[i] & valid) | (ofNull & ~valid);
        }
    }

    private static void integers(
            long values, int width, int @Nullable [] rows, int from, int count, long flip, long[] out) {
        if (rows == null && width == Long.BYTES) {
            long first = values + 8L * from;
            for (int i = 0; i < count; i++) {
                out[i] = getLong(first + 8L * i) ^ flip;
            }
            return;
        }
        for (int i = 0; i < count; i++) {
            out[i] = RawMemory.signed(values, ColumnView.row(rows, from + i), width) ^ flip;
        }
    }

    /** The ascending prefix of a value that is not null. */
    static long of(ColumnView column, int row, long skipBytes) {
        return switch (column.type.meaning) {
            case INTEGER ->
                column.type.unsigned && column.type.width == 8
                        ? column.offset(row) ^ Long.MIN_VALUE
                        : column.integer(row);
            case BOOLEAN -> Bits.get(column.first, row);
            case FLOAT -> {
                long bits = Double.doubleToLongBits(column.floatAt(row));
                yield bits ^ ((bits >> 63) >>> 1);
            }
            case BYTES -> {
                int bytes = (int) Math.min(8, column.bytesLength(row) - skipBytes);
                yield Long.reverseBytes(RawMemory.word(column.bytesAddress(row) + skipBytes, bytes)) ^ Long.MIN_VALUE;
            }
            case WIDE_INTEGER -> saturated(column.bytesAddress(row), column.type.width);
            case DAY_TIME -> getInt(column.bytesAddress(row)) * MILLIS_PER_DAY + getInt(column.bytesAddress(row) + 4);
            case MONTH_DAY_NANO -> {
                long address = column.bytesAddress(row);
                long days = Math.floorDiv(getLong(address + 8), NANOS_PER_DAY);
                yield getInt(address) * DAYS_PER_MONTH + getInt(address + 4) + days;
            }
            case ENCODED -> of(column.values(), column.valueRow(row), skipBytes);
            case LIST, STRUCT, NONE -> 0;
        };
    }

    /** What an interval of months, days and nanoseconds has beyond its prefix, which counts whole days. */
    static long nanosOfDay(ColumnView column, int row) {
        return Math.floorMod(getLong(column.bytesAddress(row) + 8), NANOS_PER_DAY);
    }

    private static long saturated(long address, int width) {
        long low = getLong(address);
        for (int at = 8; at < width; at += 8) {
            if (getLong(address + at) != low >> 63) {
                return getLong(address + width - 8) < 0 ? Long.MIN_VALUE : Long.MAX_VALUE;
            }
        }
        return low;
    }
}
