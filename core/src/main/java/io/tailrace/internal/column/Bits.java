package io.tailrace.internal.column;

import static org.apache.arrow.memory.util.MemoryUtil.getByte;
import static org.apache.arrow.memory.util.MemoryUtil.getLong;
import static org.apache.arrow.memory.util.MemoryUtil.putByte;
import static org.apache.arrow.memory.util.MemoryUtil.putLong;

import org.jspecify.annotations.Nullable;

/** Bitmaps in raw memory, least significant bit first. */
public final class Bits {
    /** Stands for the address of a bitmap in which every bit is set. */
    public static final long ALL_SET = 0;

    private Bits() {}

    public static long bytesFor(long bits) {
        return (bits + 7) >>> 3;
    }

    public static int get(long bitmap, long index) {
        return (getByte(bitmap + (index >>> 3)) >> (index & 7)) & 1;
    }

    public static boolean allSet(long bitmap, long length) {
        int words = (int) (length >>> 6);
        for (int i = 0; i < words; i++) {
            if (getLong(bitmap + 8L * i) != -1) {
                return false;
            }
        }
        int rest = (int) (length & 63);
        return rest == 0 || read(bitmap, length - rest, rest) == low(rest);
    }

    /** Clears the bits of the last byte that are past the end. */
    public static void clearTail(long bitmap, long length) {
        if ((length & 7) != 0) {
            long last = bitmap + (length >>> 3);
            putByte(last, (byte) (getByte(last) & low((int) (length & 7))));
        }
    }

    /** Writes the picked bits from bit {@code at} of a target that has room for whole words. */
    public static void append(long source, int @Nullable [] rows, int from, long count, long target, long at) {
        long done = 0;
        while (done < count) {
            int shift = (int) ((at + done) & 63);
            int n = (int) Math.min(64 - shift, count - done);
            long bits;
            if (source == ALL_SET) {
                bits = low(n);
            } else if (rows == null) {
                bits = read(source, from + done, n);
            } else {
                bits = pick(source, rows, (int) (from + done), n);
            }
            write(target, at + done, bits);
            done += n;
        }
    }

    /** The same, from a bitmap that has been expanded to bytes. */
    public static void append(ExpandedBitmap source, int[] rows, int from, int count, long target, long at) {
        int done = 0;
        while (done < count) {
            int n = Math.min(64 - (int) ((at + done) & 63), count - done);
            write(target, at + done, source.pick(rows, from + done, n));
            done += n;
        }
    }

    /** Replaces the bits from {@code index} to the end of its word. */
    private static void write(long bitmap, long index, long bits) {
        int shift = (int) (index & 63);
        long word = bitmap + ((index >>> 6) << 3);
        putLong(word, shift == 0 ? bits : (getLong(word) & low(shift)) | (bits << shift));
    }

    private static long pick(long source, int[] rows, int from, int count) {
        long bits = 0;
        for (int i = 0; i < count; i++) {
            int row = rows[from + i];
            bits = (bits >>> 1) | ((long) (getByte(source + (row >> 3)) >> (row & 7)) << 63);
        }
        return bits >>> (64 - count);
    }

    /** From 1 to 64 bits. It touches no byte that holds none of them. */
    private static long read(long bitmap, long index, int count) {
        long address = bitmap + (index >>> 3);
        int shift = (int) (index & 7);
        int bytes = (shift + count + 7) >>> 3;
        long bits = RawMemory.word(address, Math.min(bytes, 8)) >>> shift;
        if (bytes > 8) {
            bits |= (long) getByte(address + 8) << (64 - shift);
        }
        return bits & low(count);
    }

    private static long low(int count) {
        return -1L >>> (64 - count);
    }
}
