package io.tailrace.internal.gather;

import static org.apache.arrow.memory.util.MemoryUtil.copyMemory;
import static org.apache.arrow.memory.util.MemoryUtil.getLong;
import static org.apache.arrow.memory.util.MemoryUtil.putLong;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BlockFormat;
import io.tailrace.internal.column.Bits;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.PhysicalType;
import java.util.Arrays;
import java.util.Objects;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * Builds a block in place, inside the slab (the one buffer) that will be sent.
 *
 * <pre>
 * | header | buffer 0 ... room | buffer 1 ... room | ... |
 * </pre>
 *
 * <p>Rows are added by an <em>attempt</em>, which ends with {@link #commit} or {@link #rollBack}. Once a buffer has
 * outgrown its room, the attempt writes nothing more but goes on counting, so a failed attempt yields the exact sizes
 * that it needs and there is no separate pass to measure. A builder with no slab only counts.
 */
public final class BlockBuilder {
    /** The address that a kernel gets when it must not write. */
    static final long NOWHERE = 0;

    private final BlockLayout layout;
    private final int buffers;
    private final int headerBytes;
    /** The size of each buffer, then the length of each node, then the rows. */
    private final long[] counts;

    private final long[] committed;
    /** Where each buffer's room starts in the slab, and at the end where the last one ends. */
    private final int[] starts;

    private @Nullable ArrowBuf slab;
    private long base;
    private int capacity;
    private boolean overflowed;
    private boolean unrepresentable;

    public BlockBuilder(BlockLayout layout) {
        this.layout = layout;
        buffers = layout.buffers().size();
        headerBytes = BlockFormat.headerBytes(layout);
        counts = new long[buffers + layout.nodes.size() + 1];
        committed = new long[counts.length];
        starts = new int[buffers + 1];
        clear();
    }

    public boolean hasSlab() {
        return slab != null;
    }

    public int capacity() {
        return capacity;
    }

    /** The rows that have been committed. */
    public int rows() {
        return (int) committed[counts.length - 1];
    }

    /** The committed rows and the attempt's. Every count but {@link #rows()} includes the attempt. */
    public long attemptedRows() {
        return counts[counts.length - 1];
    }

    public long size(int buffer) {
        return counts[buffer];
    }

    long length(PhysicalType type) {
        return counts[buffers + type.node];
    }

    /** The size of the block if it were sealed now, or a little more. */
    public long bytes() {
        long bytes = headerBytes;
        for (int i = 0; i < buffers; i++) {
            bytes += BlockFormat.align(counts[i]);
        }
        return bytes;
    }

    public boolean succeeded() {
        return !overflowed;
    }

    /** Whether the attempt overflowed a length, a run end or an index, so that a larger slab would not help. */
    public boolean isUnrepresentable() {
        return unrepresentable;
    }

    void markUnrepresentable() {
        unrepresentable = true;
        overflowed = true;
    }

    void addRows(int rows) {
        counts[counts.length - 1] += rows;
    }

    /** Adds to a node's length, and returns what it was. */
    long lengthen(PhysicalType type, int values) {
        long before = counts[buffers + type.node];
        counts[buffers + type.node] = before + values;
        if (before + values > Integer.MAX_VALUE) {
            markUnrepresentable();
        }
        return before;
    }

    /** Sets a buffer's size, and returns the address of its start or {@link #NOWHERE}. */
    long resize(int buffer, long bytes) {
        counts[buffer] = bytes;
        int start = starts[buffer];
        if (bytes > starts[buffer + 1] - start) {
            overflowed = true;
        }
        return overflowed ? NOWHERE : base + start;
    }

    /** Adds to a buffer's size, and returns the address of the new bytes or {@link #NOWHERE}. */
    long extend(int buffer, long bytes) {
        long before = counts[buffer];
        long start = resize(buffer, before + bytes);
        return start == NOWHERE ? NOWHERE : start + before;
    }

    /** The size to which a buffer can grow. A kernel may overwrite all of it that is past the buffer's end. */
    int room(int buffer) {
        return starts[buffer + 1] - starts[buffer];
    }

    public void commit() {
        System.arraycopy(counts, 0, committed, 0, counts.length);
    }

    public void rollBack() {
        System.arraycopy(committed, 0, counts, 0, counts.length);
        overflowed = slab == null;
        unrepresentable = false;
    }

    /**
     * Ends the attempt, and gives each buffer the room listed in the slab that the builder has.
     *
     * @param rooms multiples of eight, none less than its buffer's committed size, that fit the slab with the header
     */
    public void arrange(int[] rooms) {
        arrange(Objects.requireNonNull(slab), capacity, rooms);
    }

    /** Like {@link #arrange(int[])}, but in a slab that the builder then owns. Returns the one that it replaces. */
    public @Nullable ArrowBuf arrange(ArrowBuf target, int bytes, int[] rooms) {
        long to = target.memoryAddress();
        int start = headerBytes;
        // No buffer lands on one that has yet to move if those going down move first, then those going up in reverse.
        for (int i = 0; i < buffers; i++) {
            if (rows() > 0 && to + start < base + starts[i]) {
                copyMemory(base + starts[i], to + start, committed[i]);
            }
            start += rooms[i];
        }
        if (start > bytes || bytes > target.capacity()) {
            throw new IllegalStateException("A slab of " + target.capacity() + " bytes cannot hold " + start + ".");
        }
        starts[buffers] = start;
        for (int i = buffers - 1; i >= 0; i--) {
            start -= rooms[i];
            if (rows() == 0 && committed[i] > 0) {
                putLong(to + start, 0); // The first offset.
            } else if (rows() > 0 && to + start > base + starts[i]) {
                copyMemory(base + starts[i], to + start, committed[i]);
            }
            starts[i] = start;
        }
        ArrowBuf old = slab != null && base != to ? slab : null;
        slab = target;
        base = to;
        capacity = bytes;
        rollBack();
        return old;
    }

    /** Empties a builder that has only counted, and gives it a slab with exactly the room that it counted. */
    public void fit(BlockAllocator memory) {
        int bytes = Math.toIntExact(bytes());
        int[] rooms = new int[buffers];
        Arrays.setAll(rooms, buffer -> (int) BlockFormat.align(counts[buffer]));
        clear();
        arrange(memory.allocate(bytes), bytes, rooms);
    }

    /** Closes the gaps and hands the slab to the block, leaving the builder empty. No attempt may be open. */
    public Block seal() {
        if (overflowed) {
            throw new IllegalStateException("The rows did not fit their slab.");
        }
        for (PhysicalType type : layout.nodes) {
            if (type.validity != PhysicalType.NONE && counts[type.validity] > 0) {
                long bits = base + starts[type.validity];
                Bits.clearTail(bits, length(type));
                if (type.takesSpace && Bits.allSet(bits, length(type))) {
                    counts[type.validity] = 0;
                }
            }
            if (type.kind == PhysicalType.Kind.BITS) {
                Bits.clearTail(base + starts[type.first], length(type));
            }
        }
        int end = headerBytes;
        for (int i = 0; i < buffers; i++) {
            long size = counts[i];
            if (end != starts[i] && size > 0) {
                copyMemory(base + starts[i], base + end, size);
            }
            if ((size & 7) != 0) {
                long last = base + end + (size & -8L);
                putLong(last, getLong(last) & (-1L >>> (64 - 8 * (size & 7))));
            }
            end += (int) BlockFormat.align(size);
        }
        int rows = rows();
        BlockFormat.writeHeader(layout, base, rows, node -> counts[buffers + node], buffer -> counts[buffer]);
        return Block.of(rows, takeSlab(), end, end);
    }

    /** Drops the rows, and gives the slab to the caller. */
    public ArrowBuf takeSlab() {
        ArrowBuf taken = Objects.requireNonNull(slab);
        slab = null;
        capacity = 0;
        clear();
        return taken;
    }

    /** Forgets what a builder with no slab has counted. */
    public void clear() {
        Arrays.fill(committed, 0);
        for (PhysicalType type : layout.nodes) {
            if (type.hasEndOffset()) {
                committed[type.first] = type.width;
            }
        }
        rollBack();
    }
}
