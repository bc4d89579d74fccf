package io.tailrace.internal.column;

import static org.apache.arrow.memory.util.MemoryUtil.getByte;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** A copy of a bitmap with a byte for each bit, from which picking a bit takes half the instructions. */
public final class ExpandedBitmap {
    /** A longer bitmap is left as it is, to bound the heap that a column takes. */
    static final int MAX_BITS = 1 << 15;

    private static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final long ONES = 0x0101_0101_0101_0101L;
    private static final long DIAGONAL = 0x8040_2010_0804_0201L;

    private byte[] flags = new byte[0];

    void read(long bitmap, int length) {
        int bytes = (int) Bits.bytesFor(length);
        if (flags.length < 8 * bytes) {
            flags = new byte[Math.min(MAX_BITS, 10 * bytes)];
        }
        byte[] target = flags;
        for (int i = 0; i < bytes; i++) {
            // Byte k keeps bit k of the eight copies, and the addition carries that to the top of the byte.
            long kept = ((getByte(bitmap + i) & 0xFFL) * ONES) & DIAGONAL;
            WORDS.set(target, 8 * i, ((kept + 0x7F * ONES) >>> 7) & ONES);
        }
    }

    /** From 1 to 64 bits, the first of them lowest. */
    long pick(int[] rows, int from, int count) {
        byte[] source = flags;
        long bits = 0;
        int i = from + count;
        for (; i - 4 >= from; i -= 4) {
            int low = source[rows[i - 4]] + 2 * source[rows[i - 3]];
            int high = source[rows[i - 2]] + 2 * source[rows[i - 1]];
            bits = (bits << 4) | (low + 4 * high);
        }
        for (; i > from; i--) {
            bits = (bits << 1) | source[rows[i - 1]];
        }
        return bits;
    }
}
