package io.tailrace.internal.hash;

import static org.apache.arrow.memory.util.MemoryUtil.getInt;
import static org.apache.arrow.memory.util.MemoryUtil.getLong;

import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.column.PhysicalType;
import java.math.BigInteger;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.jspecify.annotations.Nullable;

/**
 * The digests of exact numbers and of times: the value modulo the prime 2^61 - 1. Ten has an inverse there, so a scale
 * or a unit is one multiplication, and equal values hash alike with no division, normal form or overflow.
 */
public final class NumericHash {
    private static final long PRIME = (1L << 61) - 1;
    private static final long SECONDS_PER_DAY = 86_400;
    private static final long DAYS_PER_MONTH = 30;
    private static final long TENTH =
            BigInteger.TEN.modInverse(BigInteger.valueOf(PRIME)).longValueExact();
    private static final long MILLI = scale(3);
    private static final long NANO = scale(9);

    private NumericHash() {}

    static void digest(ColumnView column, int @Nullable [] rows, int from, int count, long[] out) {
        PhysicalType type = column.type;
        long values = column.first;
        if (type.storage instanceof ArrowType.Interval && type.width > 4) {
            for (int i = 0; i < count; i++) {
                out[i] = interval(values + (long) ColumnView.row(rows, from + i) * type.width, type.width);
            }
        } else if (type.width > 8) {
            for (int i = 0; i < count; i++) {
                out[i] = wide(values + (long) ColumnView.row(rows, from + i) * type.width, type.width);
            }
        } else if (type.width == 8 && !type.unsigned) {
            longs(values, rows, from, count, out);
        } else {
            for (int i = 0; i < count; i++) {
                long value = column.integer(ColumnView.row(rows, from + i));
                out[i] = type.unsigned ? ofUnsigned(value) : ofSigned(value);
            }
        }
        long unit = unit(type);
        for (int i = 0; unit != 1 && i < count; i++) {
            out[i] = multiply(out[i], unit);
        }
    }

    private static void longs(long values, int @Nullable [] rows, int from, int count, long[] out) {
        for (int i = 0; i < count; i++) {
            out[i] = ofSigned(getLong(values + 8L * ColumnView.row(rows, from + i)));
        }
    }

    /** What the stored integer is multiplied by to give the number, or the seconds. */
    private static long unit(PhysicalType type) {
        return switch (type.storage.getTypeID()) {
            case Date -> type.width == 4 ? SECONDS_PER_DAY : MILLI;
            case Interval -> type.width == 4 ? DAYS_PER_MONTH * SECONDS_PER_DAY : 1;
            default -> scale(type.scale());
        };
    }

    private static long scale(int digits) {
        long result = 1;
        long base = digits < 0 ? 10 : TENTH;
        for (long exponent = Math.abs((long) digits); exponent > 0; exponent >>= 1) {
            result = (exponent & 1) == 0 ? result : multiply(result, base);
            base = multiply(base, base);
        }
        return result;
    }

    private static long interval(long address, int width) {
        long days = width == 8 ? getInt(address) : getInt(address) * DAYS_PER_MONTH + getInt(address + 4);
        long seconds = width == 8
                ? multiply(ofSigned(getInt(address + 4)), MILLI)
                : multiply(ofSigned(getLong(address + 8)), NANO);
        return ofSigned(days * SECONDS_PER_DAY + seconds);
    }

    /** Two's complement of several words. 2^64 is 8 modulo the prime. */
    private static long wide(long address, int width) {
        long residue = ofSigned(getLong(address + width - 8));
        for (int at = width - 16; at >= 0; at -= 8) {
            residue = ofUnsigned(ofUnsigned(residue << 3) + ofUnsigned(getLong(address + at)));
        }
        return residue;
    }

    public static long ofSigned(long value) {
        long folded = (value & PRIME) + (value >> 61);
        // One test, which hardly ever passes, covers both ends.
        return ((folded | (folded + 1)) >>> 61) == 0 ? folded : Math.floorMod(folded, PRIME);
    }

    private static long ofUnsigned(long value) {
        long folded = (value & PRIME) + (value >>> 61);
        return folded >= PRIME ? folded - PRIME : folded;
    }

    private static long multiply(long a, long b) {
        long low = a * b;
        return ofUnsigned((low & PRIME) + ((low >>> 61) | (Math.multiplyHigh(a, b) << 3)));
    }
}
