package io.tailrace.internal.block;

import static org.apache.arrow.memory.util.MemoryUtil.getByte;
import static org.apache.arrow.memory.util.MemoryUtil.getLong;
import static org.apache.arrow.memory.util.MemoryUtil.putByte;
import static org.apache.arrow.memory.util.MemoryUtil.putLong;

import io.tailrace.internal.column.Bits;
import io.tailrace.internal.column.RawMemory;
import org.apache.arrow.memory.ArrowBuf;

/**
 * Packs integers into the bits that their range needs, as {@code docs/encodings.md} specifies. Each group of values has
 * a base and a width of its own, so that an outlier costs one group. One thread at a time may use it.
 *
 * <pre>
 * [i64 the first value, if DIFFERENCES]
 * for each group: [u8 digits, if DECIMALS]  u8 bits, i64 base, the values minus the base
 * 8 zeros, so that every value can be read with one load
 * </pre>
 */
public final class IntegerPacker {
    private static final int GROUP_VALUES = 256;
    private static final int GROUP_HEADER_BYTES = 1 + Long.BYTES;
    private static final int SLACK_BYTES = Long.BYTES;

    /** A wider value could straddle two loads, so it takes all 64 bits. */
    private static final int MAX_PACKED_BITS = 56;

    private static final double[] POWERS_OF_TEN = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};

    /** In place of the digits of a group whose doubles are packed by their bits. */
    private static final int NOT_DECIMAL = 255;

    /** Which integers stand for the values. */
    public enum Form {
        VALUES,
        DIFFERENCES,
        /** Doubles that are exactly an integer over a power of ten, as prices and measurements are. */
        DECIMALS
    }

    private final long[] group = new long[GROUP_VALUES];

    /**
     * Packs all of {@code values}, whose width is 1, 2, 4 or a multiple of 8.
     *
     * @return the bytes written; or 0 if they would not fit {@code target}, or a value does not fit 64 bits
     */
    public int pack(Form form, ArrowBuf values, int width, ArrowBuf target) {
        long count = values.capacity() / width;
        long position = target.memoryAddress();
        long end = position + target.capacity() - SLACK_BYTES;
        if (count == 0 || end - position < Long.BYTES) {
            return 0;
        }
        long previous = RawMemory.signed(values.memoryAddress(), 0, Math.min(width, Long.BYTES));
        if (form == Form.DIFFERENCES) {
            putLong(position, previous);
            position += Long.BYTES;
        }
        for (long done = 0; done < count; done += GROUP_VALUES) {
            int size = (int) Math.min(GROUP_VALUES, count - done);
            long source = values.memoryAddress() + done * width;
            if (form == Form.DECIMALS) {
                putByte(position++, (byte) loadDecimals(source, size));
            } else if (!load(source, width, size)) {
                return 0;
            } else if (form == Form.DIFFERENCES) {
                previous = subtractNeighbours(previous, size);
            }
            position = packGroup(size, position, end);
            if (position > end) {
                return 0;
            }
        }
        putLong(position, 0);
        return (int) (position + SLACK_BYTES - target.memoryAddress());
    }

    private boolean load(long source, int width, int size) {
        long[] out = group;
        if (width <= Long.BYTES) {
            for (int i = 0; i < size; i++) {
                out[i] = RawMemory.signed(source, i, width);
            }
            return true;
        }
        long excess = 0;
        for (int i = 0; i < size; i++) {
            long value = source + (long) i * width;
            out[i] = getLong(value);
            for (int at = Long.BYTES; at < width; at += Long.BYTES) {
                excess |= getLong(value + at) ^ (out[i] >> 63);
            }
        }
        return excess == 0;
    }

    /** Returns the fewest digits with which every double comes back bit for bit, or {@link #NOT_DECIMAL}. */
    private int loadDecimals(long source, int size) {
        for (int digits = 0; digits < POWERS_OF_TEN.length; digits++) {
            if (scale(source, size, POWERS_OF_TEN[digits])) {
                return digits;
            }
        }
        load(source, Long.BYTES, size);
        return NOT_DECIMAL;
    }

    private boolean scale(long source, int size, double power) {
        long[] out = group;
        for (int i = 0; i < size; i++) {
            long bits = getLong(source + 8L * i);
            long scaled = (long) Math.rint(Double.longBitsToDouble(bits) * power);
            if (Double.doubleToRawLongBits((double) scaled / power) != bits) {
                return false;
            }
            out[i] = scaled;
        }
        return true;
    }

    private long subtractNeighbours(long before, int size) {
        long[] values = group;
        long previous = before;
        for (int i = 0; i < size; i++) {
            long value = values[i];
            values[i] = value - previous;
            previous = value;
        }
        return previous;
    }

    /** Returns where the group ends. If that is past {@code end}, nothing has been written. */
    private long packGroup(int size, long start, long end) {
        long[] values = group;
        long least = values[0];
        long greatest = least;
        for (int i = 1; i < size; i++) {
            least = Math.min(least, values[i]);
            greatest = Math.max(greatest, values[i]);
        }
        int needed = Long.SIZE - Long.numberOfLeadingZeros(greatest - least);
        int bits = needed > MAX_PACKED_BITS ? Long.SIZE : needed;
        long next = start + GROUP_HEADER_BYTES + Bits.bytesFor((long) size * bits);
        if (next <= end) {
            putByte(start, (byte) bits);
            putLong(start + 1, least);
            if (bits > 0) {
                writeBits(size, least, bits, start + GROUP_HEADER_BYTES);
            }
        }
        return next;
    }

    /** Every value stores a whole word, which the next overwrites: that is cheaper than a branch on the word's filling. */
    private void writeBits(int size, long base, int bits, long target) {
        long[] values = group;
        long position = target;
        long word = 0;
        int filled = 0;
        for (int i = 0; i < size; i++) {
            word |= (values[i] - base) << filled;
            putLong(position, word);
            filled += bits;
            position += filled >>> 3;
            word = bits == Long.SIZE ? 0 : word >>> (filled & -8);
            filled &= 7;
        }
    }

    /**
     * Fills all of {@code values} from all of {@code packed}, which may hold any bytes.
     *
     * @return false unless they are exactly that many values
     */
    public boolean unpack(Form form, ArrowBuf packed, int width, ArrowBuf values) {
        long count = values.capacity() / width;
        long position = packed.memoryAddress();
        long end = position + packed.capacity() - SLACK_BYTES;
        if (end - position < Long.BYTES) {
            return false;
        }
        long previous = getLong(position);
        position += form == Form.DIFFERENCES ? Long.BYTES : 0;
        for (long done = 0; done < count; done += GROUP_VALUES) {
            int size = (int) Math.min(GROUP_VALUES, count - done);
            int digits = form == Form.DECIMALS ? getByte(position++) & 0xFF : NOT_DECIMAL;
            position = unpackGroup(size, position, end);
            if (position > end || (digits != NOT_DECIMAL && digits >= POWERS_OF_TEN.length)) {
                return false;
            } else if (digits != NOT_DECIMAL) {
                divide(size, POWERS_OF_TEN[digits]);
            } else if (form == Form.DIFFERENCES) {
                previous = addUp(previous, size);
            }
            store(values.memoryAddress() + done * width, width, size);
        }
        return position == end;
    }

    /** Returns where the group ends, which is past {@code end} if it is not valid. */
    private long unpackGroup(int size, long start, long end) {
        long source = start + GROUP_HEADER_BYTES;
        int bits = source > end ? 0 : getByte(start) & 0xFF;
        long next = source + Bits.bytesFor((long) size * bits);
        if (next > end || (bits > MAX_PACKED_BITS && bits != Long.SIZE)) {
            return end + 1;
        }
        long[] out = group;
        long base = getLong(start + 1);
        long mask = bits == Long.SIZE ? -1 : (1L << bits) - 1;
        for (int i = 0, bit = 0; i < size; i++, bit += bits) {
            out[i] = base + ((getLong(source + (bit >>> 3)) >>> (bit & 7)) & mask);
        }
        return next;
    }

    private void divide(int size, double power) {
        long[] values = group;
        for (int i = 0; i < size; i++) {
            values[i] = Double.doubleToRawLongBits((double) values[i] / power);
        }
    }

    private long addUp(long before, int size) {
        long[] values = group;
        long sum = before;
        for (int i = 0; i < size; i++) {
            sum += values[i];
            values[i] = sum;
        }
        return sum;
    }

    private void store(long target, int width, int size) {
        long[] values = group;
        if (width <= Long.BYTES) {
            for (int i = 0; i < size; i++) {
                RawMemory.put(target, i, width, values[i]);
            }
            return;
        }
        for (int i = 0; i < size; i++) {
            long value = target + (long) i * width;
            putLong(value, values[i]);
            for (int at = Long.BYTES; at < width; at += Long.BYTES) {
                putLong(value + at, values[i] >> 63);
            }
        }
    }
}
