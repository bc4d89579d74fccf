package io.tailrace.internal.column;

import static org.apache.arrow.memory.util.MemoryUtil.copyMemory;
import static org.apache.arrow.memory.util.MemoryUtil.getByte;
import static org.apache.arrow.memory.util.MemoryUtil.getInt;
import static org.apache.arrow.memory.util.MemoryUtil.getLong;
import static org.apache.arrow.memory.util.MemoryUtil.getShort;
import static org.apache.arrow.memory.util.MemoryUtil.putByte;
import static org.apache.arrow.memory.util.MemoryUtil.putInt;
import static org.apache.arrow.memory.util.MemoryUtil.putLong;
import static org.apache.arrow.memory.util.MemoryUtil.putShort;

/** Unchecked little-endian reads and writes whose width is a parameter. In a loop, the branch on it costs nothing. */
public final class RawMemory {
    private static final int LINE_BYTES = 64;

    /** Below this, a loop of words beats the call to the system's copy. */
    private static final int BULK_BYTES = 96;

    private RawMemory() {}

    /** Element {@code index} of an array of signed integers. */
    public static long signed(long array, long index, int width) {
        if (width == 4) {
            return getInt(array + 4 * index);
        }
        if (width == 8) {
            return getLong(array + 8 * index);
        }
        return width == 2 ? getShort(array + 2 * index) : getByte(array + index);
    }

    public static void put(long array, long index, int width, long value) {
        if (width == 4) {
            putInt(array + 4 * index, (int) value);
        } else if (width == 8) {
            putLong(array + 8 * index, value);
        } else if (width == 2) {
            putShort(array + 2 * index, (short) value);
        } else {
            putByte(array + index, (byte) value);
        }
    }

    /** Up to eight bytes, padded with zeros, touching none beyond them. */
    public static long word(long address, int bytes) {
        if (bytes == 8) {
            return getLong(address);
        }
        if (bytes >= 4) {
            long high = getInt(address + bytes - 4) & 0xFFFFFFFFL;
            return (getInt(address) & 0xFFFFFFFFL) | (high << (8 * (bytes - 4)));
        }
        if (bytes == 0) {
            return 0;
        }
        int middle = bytes >> 1;
        return (getByte(address) & 0xFFL)
                | ((getByte(address + middle) & 0xFFL) << (8 * middle))
                | ((getByte(address + bytes - 1) & 0xFFL) << (8 * (bytes - 1)));
    }

    /** Copies between ranges that do not overlap, touching nothing outside them. */
    public static void copy(long source, long target, long bytes) {
        if (bytes >= BULK_BYTES) {
            copyMemory(source, target, bytes);
        } else if (bytes >= 8) {
            for (long i = 0; i < bytes - 8; i += 8) {
                putLong(target + i, getLong(source + i));
            }
            putLong(target + bytes - 8, getLong(source + bytes - 8));
        } else {
            for (long i = 0; i < bytes; i++) {
                putByte(target + i, getByte(source + i));
            }
        }
    }

    /** Loads from nearly every cache line, in four ascending streams, which memory serves far faster than a gather. */
    public static int touch(long address, long bytes) {
        int sum = 0;
        long quarter = bytes >> 2;
        for (long at = address; at < address + quarter; at += LINE_BYTES) {
            sum += getByte(at) + getByte(at + quarter) + getByte(at + 2 * quarter) + getByte(at + 3 * quarter);
        }
        return sum;
    }
}
