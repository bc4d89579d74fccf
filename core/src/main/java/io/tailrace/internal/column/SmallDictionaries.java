package io.tailrace.internal.column;

import io.tailrace.internal.column.PhysicalType.Kind;
import java.util.Arrays;
import org.apache.arrow.memory.util.MemoryUtil;

/**
 * Which of a batch's dictionaries are small enough to travel whole, with a copy of their bytes. A caller may change a
 * dictionary in place, so only a comparison of contents can tell that rows of two writes may share a block.
 */
public final class SmallDictionaries {
    /** The most that a block spends on whole dictionaries. */
    public static final int MAX_BYTES = 64 << 10;

    private final boolean[] whole;
    /** Where each one starts in the copy, and at the end where the last one ends. */
    private final int[] starts;

    private byte[] copy = new byte[0];
    private int size;

    public SmallDictionaries(BlockLayout layout) {
        whole = new boolean[layout.dictionaries.size()];
        starts = new int[whole.length + 1];
    }

    public boolean isWhole(int dictionary) {
        return whole[dictionary];
    }

    /** Chooses, and checks and copies those chosen. A dictionary is whole only if those that it uses are. */
    public void read(BatchView table, long limitBytes) {
        size = 0;
        long left = Math.min(limitBytes, MAX_BYTES);
        for (int i = 0; i < whole.length; i++) {
            ColumnView values = table.dictionaries[i];
            long bytes = minBytes(values);
            whole[i] = bytes <= left && usesOnly(whole, values.type);
            if (whole[i]) {
                new ColumnValidator().whole(values);
                bytes += dataBytes(values);
                whole[i] = bytes <= left;
            }
            if (whole[i]) {
                left -= bytes;
                copy(values);
            }
            starts[i + 1] = size;
        }
    }

    /** Whether both chose the same dictionaries, with the same contents. */
    public boolean sameAs(SmallDictionaries other) {
        return Arrays.equals(whole, other.whole) && Arrays.equals(copy, 0, size, other.copy, 0, other.size);
    }

    /** Whether both chose this dictionary, with the same contents. */
    public boolean sameWhole(int i, SmallDictionaries other) {
        return whole[i]
                && other.whole[i]
                && Arrays.equals(copy, starts[i], starts[i + 1], other.copy, other.starts[i], other.starts[i + 1]);
    }

    /** The size without the data of strings, which is known without reading any value. */
    public static long minBytes(ColumnView column) {
        PhysicalType type = column.type;
        long bytes = column.validityBytes() + type.firstBytes(column.length) + type.secondBytes(column.length);
        for (ColumnView child : column.children) {
            bytes += minBytes(child);
        }
        return bytes;
    }

    /** The size of the data of a checked column's strings. */
    public static long dataBytes(ColumnView column) {
        long bytes = 0;
        if (column.type.kind == Kind.BYTES && column.length > 0) {
            bytes = column.offset(column.length) - column.offset(0);
        } else if (column.type.kind == Kind.VIEW) {
            bytes = viewDataBytes(column);
        }
        for (ColumnView child : column.children) {
            bytes += dataBytes(child);
        }
        return bytes;
    }

    private static long viewDataBytes(ColumnView column) {
        long bytes = 0;
        for (int row = 0; row < column.length; row++) {
            bytes += outOfLineBytes(column, row);
        }
        return bytes;
    }

    private static long outOfLineBytes(ColumnView views, int row) {
        return views.isNull(row) || views.bytesLength(row) <= PhysicalType.INLINE_VIEW_BYTES
                ? 0
                : views.bytesLength(row);
    }

    /** Whether every dictionary that the type uses is marked. */
    public static boolean usesOnly(boolean[] whole, PhysicalType type) {
        for (PhysicalType child : type.children) {
            if (!usesOnly(whole, child)) {
                return false;
            }
        }
        return type.dictionary == PhysicalType.NONE || whole[type.dictionary];
    }

    private void copy(ColumnView column) {
        PhysicalType type = column.type;
        copyNumber(column.validity == Bits.ALL_SET ? column.length : ~column.length);
        if (column.length == 0) {
            return;
        }
        copyBytes(column.validity, column.validity == Bits.ALL_SET ? 0 : column.validityBytes());
        copyBytes(column.first, type.firstBytes(column.length));
        copyBytes(column.second, type.secondBytes(column.length));
        if (type.kind == Kind.BYTES) {
            copyBytes(column.bytesAddress(0), dataBytes(column));
        } else if (type.kind == Kind.VIEW) {
            for (int row = 0; row < column.length; row++) {
                if (outOfLineBytes(column, row) > 0) {
                    copyBytes(column.bytesAddress(row), column.bytesLength(row));
                }
            }
        }
        for (ColumnView child : column.children) {
            copy(child);
        }
    }

    private void copyNumber(int number) {
        makeRoom(Integer.BYTES);
        for (int shift = 0; shift < Integer.SIZE; shift += 8) {
            copy[size++] = (byte) (number >> shift);
        }
    }

    private void copyBytes(long address, long bytes) {
        if (bytes > 0) {
            makeRoom((int) bytes);
            MemoryUtil.copyFromMemory(address, copy, size, bytes);
            size += (int) bytes;
        }
    }

    private void makeRoom(int bytes) {
        if (size + bytes > copy.length) {
            copy = Arrays.copyOf(copy, 2 * (size + bytes));
        }
    }
}
