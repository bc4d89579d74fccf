package io.tailrace.internal.column;

import static org.apache.arrow.memory.util.MemoryUtil.getByte;
import static org.apache.arrow.memory.util.MemoryUtil.getInt;
import static org.apache.arrow.memory.util.MemoryUtil.getLong;

import io.tailrace.internal.column.PhysicalType.Kind;

/**
 * Checks every number that a kernel would use as an address, and throws {@link IllegalArgumentException} at the first
 * that is out of bounds. On the way it notes whether the columns are <em>tight</em>, as a block's must be: their
 * children and data are used once each, in order, from start to end.
 */
public final class ColumnValidator {
    /** A dictionary with this many entries for each index has only the entries in use checked. */
    private static final int SPARSE_USE = 16;

    private static final long SIGN_BITS = 0x8000_0000_8000_0000L;

    private boolean tight = true;

    /** Whether everything checked so far is tight. */
    public boolean isTight() {
        return tight;
    }

    public void whole(ColumnView column) {
        if (!column.checked) {
            range(column, 0, column.length);
            for (ColumnView child : column.children) {
                whole(child);
            }
            column.checked = true;
        }
    }

    private void child(ColumnView child, long from, long to) {
        if (from == 0 && to == child.length) {
            whole(child);
        } else {
            tight = false;
            range(child, (int) from, (int) to);
        }
    }

    private void range(ColumnView column, int from, int to) {
        if (from == to) {
            for (ColumnView child : column.children) {
                tight &= child.length == 0;
            }
            return;
        }
        switch (column.type.kind) {
            case NULL, BITS, FIXED -> {}
            case DICTIONARY -> indexes(column, from, to);
            case BYTES -> offsets(column, from, to, column.secondCapacity);
            case VIEW -> views(column, from, to);
            case LIST -> {
                offsets(column, from, to, column.children[0].length);
                child(column.children[0], column.offset(from), column.offset(to));
            }
            case LIST_VIEW -> listViews(column, from, to);
            case FIXED_LIST -> sameRows(column, (long) from * column.type.width, (long) to * column.type.width);
            case STRUCT -> sameRows(column, from, to);
            case SPARSE_UNION, DENSE_UNION -> union(column, from, to);
            case RUN_END -> runs(column);
        }
    }

    private void sameRows(ColumnView column, long from, long to) {
        for (ColumnView child : column.children) {
            if (child.length < to) {
                throw column.type.invalid("has a child of " + child.length + " values where " + to + " are needed");
            }
            child(child, from, to);
        }
    }

    private void offsets(ColumnView column, int from, int to, long limit) {
        boolean ascending = column.type.width == Integer.BYTES
                ? intsAscend(column.first + 4L * from, to - from)
                : longsAscend(column.first + 8L * from, to - from);
        if (!ascending || column.offset(from) < 0 || column.offset(to) > limit) {
            throw column.type.invalid("has offsets that descend or point outside its values");
        }
        tight &= column.offset(from) == 0;
    }

    /** Two steps at a time and with no branch: a descent or a negative offset leaves a sign bit set. */
    private static boolean intsAscend(long offsets, int steps) {
        long signs = 0;
        for (int i = 0; i < steps >> 1; i++) {
            long next = getLong(offsets + 8L * i + 4);
            signs |= next | (next - getLong(offsets + 8L * i));
        }
        int last = getInt(offsets + 4L * steps);
        return (signs & SIGN_BITS) == 0 && last >= getInt(offsets + 4L * steps - 4);
    }

    private static boolean longsAscend(long offsets, int steps) {
        long signs = 0;
        for (int i = 0; i < steps; i++) {
            long next = getLong(offsets + 8L * i + 8);
            signs |= next | (next - getLong(offsets + 8L * i));
        }
        return signs >= 0;
    }

    private void views(ColumnView column, int from, int to) {
        long used = 0;
        long[] data = column.viewData;
        for (int row = from; row < to; row++) {
            long view = column.view(row);
            int length = getInt(view);
            if (column.isNull(row)) {
                tight &= length == 0;
            } else if (length < 0 || length > PhysicalType.INLINE_VIEW_BYTES) {
                int buffer = getInt(view + 8);
                long offset = getInt(view + 12);
                if ((length | buffer | offset) < 0
                        || buffer >= data.length / 2
                        || offset + length > data[2 * buffer + 1]) {
                    throw column.type.invalid("has a view that points outside its data, at position " + row);
                }
                tight &= buffer == 0 && offset == used;
                used += length;
            }
        }
        if (to - from == column.length) {
            column.viewDataBytes = used;
        }
    }

    private void listViews(ColumnView column, int from, int to) {
        ColumnView child = column.children[0];
        long used = 0;
        for (int row = from; row < to; row++) {
            long start = column.offset(row);
            long size = column.listSize(row);
            if (size != 0 && ((start | size) < 0 || size > child.length - start)) {
                throw column.type.invalid("has a list that points outside its elements, at position " + row);
            }
            tight &= start == used && size == RawMemory.signed(column.second, row, column.type.width);
            used += size;
        }
        tight &= used == child.length;
        whole(child);
    }

    /** Arrow Java marks a union's nulls with a type id of no child: -1 in a dense one, and 0 in a sparse one. */
    private void union(ColumnView column, int from, int to) {
        boolean dense = column.type.kind == Kind.DENSE_UNION;
        int[] used = new int[column.children.length];
        for (int row = from; row < to; row++) {
            byte typeId = getByte(column.first + row);
            int child = column.type.childOf(typeId);
            if (child == PhysicalType.NONE) {
                if (typeId != (dense ? -1 : 0)) {
                    throw column.type.invalid("has the type id " + typeId + ", which its union does not declare");
                }
            } else if (dense) {
                int offset = getInt(column.second + 4L * row);
                if (offset < 0 || offset >= column.children[child].length) {
                    throw column.type.invalid("has a union offset that points outside its child, at position " + row);
                }
                tight &= offset == used[child]++;
            }
        }
        if (!dense) {
            sameRows(column, from, to);
            return;
        }
        for (int child = 0; child < used.length; child++) {
            tight &= used[child] == column.children[child].length;
            whole(column.children[child]);
        }
    }

    private void runs(ColumnView column) {
        ColumnView ends = column.children[0];
        ColumnView values = column.children[1];
        if (column.checked) {
            return;
        }
        long last = 0;
        boolean valid = ends.validity == Bits.ALL_SET && values.length >= ends.length;
        for (int run = 0; run < ends.length; run++) {
            valid &= ends.offset(run) > last;
            last = ends.offset(run);
        }
        if (!valid || last < column.length) {
            throw column.type.invalid("has run ends that do not ascend to its length with a value for each");
        }
        tight &= last == column.length && values.length == ends.length;
        whole(ends);
        whole(values);
        column.checked = true;
    }

    private void indexes(ColumnView column, int from, int to) {
        ColumnView dictionary = column.dictionary();
        boolean onlyUsed = !dictionary.checked && dictionary.length / SPARSE_USE > to - from;
        for (int row = from; row < to; row++) {
            long index = column.integer(row);
            if (index < 0 || index >= dictionary.length) {
                if (!column.isNull(row)) {
                    throw column.type.invalid("has the index " + index + " into a dictionary of " + dictionary.length);
                }
            } else if (onlyUsed) {
                child(dictionary, index, index + 1);
            }
        }
        if (!onlyUsed) {
            whole(dictionary);
        }
    }
}
