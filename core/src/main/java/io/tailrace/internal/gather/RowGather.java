package io.tailrace.internal.gather;

import static org.apache.arrow.memory.util.MemoryUtil.getByte;
import static org.apache.arrow.memory.util.MemoryUtil.getInt;
import static org.apache.arrow.memory.util.MemoryUtil.getLong;
import static org.apache.arrow.memory.util.MemoryUtil.putInt;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.column.PhysicalType;
import io.tailrace.internal.column.RawMemory;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Appends picked rows of checked columns to a {@link BlockBuilder}. An attempt is one {@link #column} for each column
 * and then {@link #finish}. Attempts on several builders may be interleaved only while {@link #carriesAllWhole()}.
 */
public final class RowGather {
    private final BlockLayout layout;
    private final @Nullable Picks[] picks;
    private final boolean[] whole;
    private final DictionaryPruner[] used;

    public RowGather(BlockLayout layout) {
        this.layout = layout;
        picks = new Picks[layout.nodes.size()];
        whole = new boolean[layout.dictionaries.size()];
        used = new DictionaryPruner[whole.length];
        Arrays.setAll(used, i -> new DictionaryPruner());
    }

    /**
     * Says whether a dictionary is copied whole, by a builder's first attempt, and keeps its indexes. Otherwise each
     * attempt appends the entries that its rows use.
     */
    public void carryWhole(int dictionary, boolean isWhole) {
        whole[dictionary] = isWhole;
    }

    public boolean carriesAllWhole() {
        for (boolean isWhole : whole) {
            if (!isWhole) {
                return false;
            }
        }
        return true;
    }

    /** Whether a second attempt on one builder would spoil the order of an ordered dictionary. */
    public boolean prunesOrdered() {
        for (int i = 0; i < whole.length; i++) {
            if (!whole[i] && layout.dictionaries.get(i).encoding().isOrdered()) {
                return true;
            }
        }
        return false;
    }

    /** Makes a whole attempt. */
    public void rows(BatchView table, int @Nullable [] rows, int from, int count, BlockBuilder out) {
        for (ColumnView column : table.columns) {
            column(column, rows, from, count, out);
        }
        finish(table, count, out);
    }

    /** Appends the dictionaries, each before those that its values use. */
    public void finish(BatchView table, int count, BlockBuilder out) {
        for (int i = whole.length - 1; i >= 0; i--) {
            ColumnView values = table.dictionaries[i];
            if (!whole[i]) {
                int entries = used[i].renumber(out.length(values.type), out);
                column(values, used[i].entries(), 0, entries, out);
            } else if (out.rows() == 0) {
                column(values, null, 0, values.length, out);
            }
        }
        out.addRows(count);
    }

    public void column(ColumnView column, int @Nullable [] rows, int from, int count, BlockBuilder out) {
        if (count == 0) {
            return;
        }
        PhysicalType type = column.type;
        long at = out.lengthen(type, count);
        if (type.validity != PhysicalType.NONE) {
            FlatGather.validity(column, rows, from, count, at, out);
        }
        switch (type.kind) {
            case FIXED -> FlatGather.fixed(column, rows, from, count, out);
            case BYTES -> FlatGather.bytes(column, rows, from, count, out);
            default -> other(column, rows, from, count, at, out);
        }
    }

    private void other(ColumnView column, int @Nullable [] rows, int from, int count, long at, BlockBuilder out) {
        switch (column.type.kind) {
            case NULL, FIXED, BYTES -> {}
            case BITS -> FlatGather.bits(column, rows, from, count, at, out);
            case VIEW -> FlatGather.views(column, rows, from, count, out);
            case DICTIONARY -> {
                long target = FlatGather.fixed(column, rows, from, count, out);
                if (!whole[column.type.dictionary]) {
                    used[column.type.dictionary].add(column, rows, from, count, target);
                }
            }
            case LIST, FIXED_LIST -> lists(column, rows, from, count, out);
            case LIST_VIEW -> listViews(column, rows, from, count, out);
            case STRUCT -> children(column, rows, from, count, out);
            case SPARSE_UNION -> {
                FlatGather.fixed(column, rows, from, count, out);
                children(column, rows, from, count, out);
            }
            case DENSE_UNION -> denseUnions(column, rows, from, count, out);
            case RUN_END -> runs(column, rows, from, count, at, out);
        }
    }

    private void children(ColumnView column, int @Nullable [] rows, int from, int count, BlockBuilder out) {
        for (ColumnView child : column.children) {
            column(child, rows, from, count, out);
        }
    }

    private void lists(ColumnView column, int @Nullable [] rows, int from, int count, BlockBuilder out) {
        PhysicalType type = column.type;
        ColumnView child = column.children[0];
        if (rows == null) {
            if (type.hasEndOffset()) {
                FlatGather.shiftedOffsets(column, from, count, out.length(child.type), out);
            }
            long start = column.listStart(from);
            column(child, null, (int) start, (int) (column.listStart(from + count) - start), out);
            return;
        }
        long offsets = type.hasEndOffset() ? out.extend(type.first, (long) count * type.width) : BlockBuilder.NOWHERE;
        Picks elements = picksOf(child, out);
        boolean quick =
                type.kind == PhysicalType.Kind.LIST && type.width == Integer.BYTES && offsets != BlockBuilder.NOWHERE;
        int done = 0;
        while (done < count) {
            if (quick) {
                done = elements.addShortLists(column.first, rows, from, done, count, offsets);
            }
            if (done < count) {
                long start = column.listStart(rows[from + done]);
                elements.add(child, (int) start, (int) (column.listStart(rows[from + done] + 1) - start), out);
                if (offsets != BlockBuilder.NOWHERE) {
                    RawMemory.put(offsets, done, type.width, elements.length);
                }
                done++;
            }
        }
        elements.drain(child, out);
    }

    private void listViews(ColumnView column, int @Nullable [] rows, int from, int count, BlockBuilder out) {
        int width = column.type.width;
        ColumnView child = column.children[0];
        long offsets = out.extend(column.type.first, (long) count * width);
        long sizes = out.extend(column.type.second, (long) count * width);
        Picks elements = picksOf(child, out);
        for (int i = 0; i < count; i++) {
            int row = ColumnView.row(rows, from + i);
            int size = (int) column.listSize(row);
            if (sizes != BlockBuilder.NOWHERE) {
                RawMemory.put(offsets, i, width, elements.length);
                RawMemory.put(sizes, i, width, size);
            }
            elements.add(child, (int) column.listStart(row), size, out);
        }
        elements.drain(child, out);
    }

    private void denseUnions(ColumnView column, int @Nullable [] rows, int from, int count, BlockBuilder out) {
        FlatGather.fixed(column, rows, from, count, out);
        long offsets = out.extend(column.type.second, 4L * count);
        Picks[] members = new Picks[column.children.length];
        Arrays.setAll(members, child -> picksOf(column.children[child], out));
        for (int i = 0; i < count; i++) {
            int row = ColumnView.row(rows, from + i);
            int child = column.type.childOf(getByte(column.first + row));
            if (offsets != BlockBuilder.NOWHERE) {
                putInt(offsets + 4L * i, child == PhysicalType.NONE ? 0 : (int) members[child].length);
            }
            if (child != PhysicalType.NONE) {
                members[child].add(column.children[child], getInt(column.second + 4L * row), 1, out);
            }
        }
        for (int child = 0; child < members.length; child++) {
            members[child].drain(column.children[child], out);
        }
    }

    private void runs(ColumnView column, int @Nullable [] rows, int from, int count, long at, BlockBuilder out) {
        ColumnView ends = column.children[0];
        if (at + count > ends.type.maxInteger()) {
            out.markUnrepresentable();
        }
        Picks values = picksOf(column.children[1], out);
        int run = 0;
        int done = 0;
        while (done < count) {
            run = column.runOf(ColumnView.row(rows, from + done), run);
            long start = run == 0 ? 0 : ends.offset(run - 1);
            long end = ends.offset(run);
            if (rows == null) {
                done = (int) Math.min(count, end - from);
            }
            while (rows != null && done < count && rows[from + done] >= start && rows[from + done] < end) {
                done++;
            }
            out.lengthen(ends.type, 1);
            long target = out.extend(ends.type.first, ends.type.width);
            if (target != BlockBuilder.NOWHERE) {
                RawMemory.put(target, 0, ends.type.width, at + done);
            }
            values.add(column.children[1], run, 1, out);
        }
        values.drain(column.children[1], out);
    }

    private Picks picksOf(ColumnView child, BlockBuilder out) {
        Picks found = picks[child.type.node];
        if (found == null) {
            found = new Picks();
            picks[child.type.node] = found;
        }
        found.length = out.length(child.type);
        return found;
    }

    /** Collects short ranges of a child's rows, so that its loop runs once for many. A long range goes by itself. */
    private final class Picks {
        private static final int CAPACITY = 1024;
        private static final int LONG_RANGE = 32;
        private static final int STRIDE = 8;

        private final int[] rows = new int[CAPACITY + LONG_RANGE + 2 * STRIDE];
        private int count;
        /** The child's length in the builder once these are drained. */
        long length;

        void add(ColumnView child, int start, int size, BlockBuilder out) {
            length += size;
            if (size >= LONG_RANGE) {
                drain(child, out);
                column(child, null, start, size, out);
                return;
            }
            for (int i = 0; i < size; i += STRIDE) {
                writeStride(rows, count + i, start + i);
            }
            count += size;
            if (count >= CAPACITY) {
                drain(child, out);
            }
        }

        /** Adds lists with 32-bit offsets, and writes their new offsets. Returns the place of the first that it left. */
        int addShortLists(long source, int[] lists, int from, int start, int stop, long target) {
            int[] picked = rows;
            int position = count;
            int shift = (int) length - position;
            int i = start;
            for (; i < stop; i++) {
                long bounds = getLong(source + 4L * lists[from + i]);
                int size = (int) (bounds >> 32) - (int) bounds;
                if (size > STRIDE || position >= CAPACITY) {
                    break;
                }
                writeStride(picked, position, (int) bounds);
                position += size;
                putInt(target + 4L * i, position + shift);
            }
            length += position - count;
            count = position;
            return i;
        }

        /** Always writes a whole stride, which saves a short list the mispredicted exit from a loop. */
        private static void writeStride(int[] picked, int at, int first) {
            picked[at] = first;
            picked[at + 1] = first + 1;
            picked[at + 2] = first + 2;
            picked[at + 3] = first + 3;
            picked[at + 4] = first + 4;
            picked[at + 5] = first + 5;
            picked[at + 6] = first + 6;
            picked[at + 7] = first + 7;
        }

        void drain(ColumnView child, BlockBuilder out) {
            column(child, rows, 0, count, out);
            count = 0;
        }
    }
}
