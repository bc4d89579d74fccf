package io.tailrace.internal.column;

import io.tailrace.internal.column.ColumnType.Kind;
import java.util.Arrays;
import org.apache.arrow.memory.util.MemoryUtil;

/**
 * Which of a batch's dictionaries are small enough to travel whole, with a copy of their bytes. A caller may change a
 * dictionary in place, so only a comparison of contents can tell that rows of two writes may share a block.
 */
final class WholeDictionaries {
    /** The most that a block spends on whole dictionaries. */
    static final int LIMIT_BYTES = 64 << 10;

    private final boolean[] whole;
    /** Where each one starts in the copy, and at the end where the last one ends. */
    private final int[] starts;

    private byte[] copy = new byte[0];
    private int size;

    WholeDictionaries(Layout layout) {
        whole = new boolean[layout.dictionaries.size()];
        starts = new int[whole.length + 1];
    }

    boolean isWhole(int dictionary) {
        return whole[dictionary];
    }

    /** Chooses, and checks and copies those chosen. A dictionary is whole only if those that it uses are. */
    void read(Table table, long limitBytes) {
        size = 0;
        long left = Math.min(limitBytes, LIMIT_BYTES);
        for (int i = 0; i < whole.length; i++) {
            Column values = table.dictionaries[i];
            long bytes = leastBytes(values);
            whole[i] = bytes <= left && usesOnly(whole, values.type);
            if (whole[i]) {
                new ColumnCheck().whole(values);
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
    boolean sameAs(WholeDictionaries other) {
        return Arrays.equals(whole, other.whole) && Arrays.equals(copy, 0, size, other.copy, 0, other.size);
    }

    /** Whether both chose this dictionary, with the same contents. */
    boolean sameWhole(int i, WholeDictionaries other) {
        return whole[i]
                && other.whole[i]
                && Arrays.equals(copy, starts[i], starts[i + 1], other.copy, other.starts[i], other.starts[i + 1]);
    }

    /** The size without the data of strings, which is known without reading any value. */
    static long leastBytes(Column column) {
        ColumnType type = column.type;
        long bytes = column.validityBytes() + type.firstBytes(column.length) + type.secondBytes(column.length);
        for (Column child : column.children) {
            bytes += leastBytes(child);
        }
        return bytes;
    }

    /** The size of the data of a checked column's strings. */
    static long dataBytes(Column column) {
        long bytes = 0;
        if (column.type.kind == Kind.BYTES && column.length > 0) {
            bytes = column.offset(column.length) - column.offset(0);
        } else if (column.type.kind == Kind.VIEW) {
            bytes = viewDataBytes(column);
        }
        for (Column child : column.children) {
            bytes += dataBytes(child);
        }
        return bytes;
    }

    private static long viewDataBytes(Column column) {
        long bytes = 0;
        for (int row = 0; row < column.length; row++) {
            bytes += outOfLineBytes(column, row);
        }
        return bytes;
    }

    private static long outOfLineBytes(Column views, int row) {
        return views.isNull(row) || views.bytesLength(row) <= ColumnType.INLINE_VIEW_BYTES ? 0 : views.bytesLength(row);
    }

    /** Whether every dictionary that the type uses is marked. */
    static boolean usesOnly(boolean[] whole, ColumnType type) {
        for (ColumnType child : type.children) {
            if (!usesOnly(whole, child)) {
                return false;
            }
        }
        return type.dictionary == ColumnType.NONE || whole[type.dictionary];
    }

    private void copy(Column column) {
        ColumnType type = column.type;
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
        for (Column child : column.children) {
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
