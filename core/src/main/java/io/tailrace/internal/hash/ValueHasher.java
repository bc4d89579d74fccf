package io.tailrace.internal.hash;

import static org.apache.arrow.memory.util.MemoryUtil.getLong;

import io.tailrace.internal.column.Bits;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.column.PhysicalType;
import io.tailrace.internal.column.RawMemory;
import java.util.Arrays;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.jspecify.annotations.Nullable;

/**
 * Hashes values to 64 bits that depend on the value and not on its layout. This is a stored format, specified in
 * {@code docs/format.md}: no result may ever change. One thread at a time may use it.
 */
public final class ValueHasher {
    public static final long SEED = 0x9E3779B97F4A7C15L;
    static final long NULL = 0xA0761D6478BD642FL;

    private static final long WORD_MULTIPLIER = 0xD6E8FEB86659FD93L;
    private static final int ELEMENTS_AT_ONCE = 1024;

    private final @Nullable Scratch[] scratch;

    public ValueHasher(BlockLayout layout) {
        scratch = new Scratch[layout.nodes.size()];
    }

    /** Adds one digest to a running hash, with MurmurHash3's finalizer. */
    public static long fold(long hash, long digest) {
        long x = mix(hash + digest);
        return x ^ (x >>> 33);
    }

    private static long mix(long sum) {
        long x = (sum ^ (sum >>> 33)) * 0xFF51AFD7ED558CCDL;
        return (x ^ (x >>> 33)) * 0xC4CEB9FE1A85EC53L;
    }

    /** The partition of a key of one column. The last step of a fold changes no bit that a partition depends on. */
    public static int partitionOfOne(long digest, int partitions) {
        return partition(mix(SEED + digest), partitions);
    }

    /** The partition of a hash. Those of N * k partitions lie, k at a time, within those of N. */
    public static int partition(long hash, int partitions) {
        return (int) (((hash >>> 32) * partitions) >>> 32);
    }

    /** Writes the hash of each picked row of these columns, from the start of {@code out}. */
    public void hash(ColumnView[] columns, int @Nullable [] rows, int from, int count, long[] out) {
        if (columns.length == 0) {
            Arrays.fill(out, 0, count, SEED);
            return;
        }
        digest(columns[0], rows, from, count, out);
        for (int i = 0; i < count; i++) {
            out[i] = fold(SEED, out[i]);
        }
        for (int c = 1; c < columns.length; c++) {
            long[] digests = scratchOf(columns[c], count).digests;
            digest(columns[c], rows, from, count, digests);
            for (int i = 0; i < count; i++) {
                out[i] = fold(out[i], digests[i]);
            }
        }
    }

    private void digest(ColumnView column, int @Nullable [] rows, int from, int count, long[] out) {
        switch (column.type.kind) {
            case NULL -> Arrays.fill(out, 0, count, NULL);
            case BITS -> {
                for (int i = 0; i < count; i++) {
                    out[i] = Bits.get(column.first, ColumnView.row(rows, from + i));
                }
            }
            case FIXED -> {
                if (column.type.storage instanceof ArrowType.FloatingPoint) {
                    floats(column, rows, from, count, out);
                } else if (column.type.storage instanceof ArrowType.FixedSizeBinary) {
                    strings(column, rows, from, count, out);
                } else {
                    NumericHash.digest(column, rows, from, count, out);
                }
            }
            case BYTES, VIEW -> strings(column, rows, from, count, out);
            case DICTIONARY -> entries(column, rows, from, count, out);
            case RUN_END -> runs(column, rows, from, count, out);
            case STRUCT -> hash(column.children, rows, from, count, out);
            case LIST, LIST_VIEW, FIXED_LIST -> lists(column, rows, from, count, out);
            case SPARSE_UNION, DENSE_UNION -> throw column.type.invalid("holds a union, which cannot be a key");
        }
        if (column.validity != Bits.ALL_SET) {
            for (int i = 0; i < count; i++) {
                long valid = -Bits.get(column.validity, ColumnView.row(rows, from + i));
                out[i] = (out[i] & valid) | (NULL & ~valid);
            }
        }
    }

    private static void floats(ColumnView column, int @Nullable [] rows, int from, int count, long[] out) {
        for (int i = 0; i < count; i++) {
            out[i] = Double.doubleToLongBits(column.floatAt(ColumnView.row(rows, from + i)));
        }
    }

    private static void strings(ColumnView column, int @Nullable [] rows, int from, int count, long[] out) {
        boolean views = column.type.kind == PhysicalType.Kind.VIEW;
        for (int i = 0; i < count; i++) {
            int row = ColumnView.row(rows, from + i);
            if (!views || !column.isNull(row)) {
                out[i] = string(column.bytesAddress(row), column.bytesLength(row));
            }
        }
    }

    private static long string(long address, long length) {
        long hash = SEED * (length + 1);
        if (length <= 8) {
            return length == 0 ? hash : absorb(hash, RawMemory.word(address, (int) length));
        }
        long done = 0;
        for (; done + 8 < length; done += 8) {
            hash = absorb(hash, getLong(address + done));
        }
        // The last word is read so that it ends with the string, and shifted to drop what was already taken.
        return absorb(hash, getLong(address + length - 8) >>> (8 * (done + 8 - length)));
    }

    private static long absorb(long hash, long word) {
        long x = (hash ^ word) * WORD_MULTIPLIER;
        return x ^ (x >>> 32);
    }

    private void entries(ColumnView column, int @Nullable [] rows, int from, int count, long[] out) {
        ColumnView values = column.dictionary();
        Scratch work = scratchOf(values, count);
        boolean all = values.checked && values.length <= count;
        int picked = 0;
        for (int i = 0; i < count; i++) {
            int row = ColumnView.row(rows, from + i);
            if (!column.isNull(row)) {
                work.rows[picked] = (int) column.integer(row);
                work.owners[picked++] = i;
            }
        }
        digest(values, all ? null : work.rows, 0, all ? values.length : picked, work.digests);
        for (int i = 0; i < picked; i++) {
            out[work.owners[i]] = work.digests[all ? work.rows[i] : i];
        }
    }

    private void runs(ColumnView column, int @Nullable [] rows, int from, int count, long[] out) {
        Scratch work = scratchOf(column.children[1], count);
        int run = 0;
        int picked = 0;
        for (int i = 0; i < count; i++) {
            run = column.runOf(ColumnView.row(rows, from + i), run);
            if (picked == 0 || work.rows[picked - 1] != run) {
                work.rows[picked++] = run;
            }
            work.owners[i] = picked - 1;
        }
        digest(column.children[1], work.rows, 0, picked, work.digests);
        for (int i = 0; i < count; i++) {
            out[i] = work.digests[work.owners[i]];
        }
    }

    private void lists(ColumnView column, int @Nullable [] rows, int from, int count, long[] out) {
        ColumnView child = column.children[0];
        Scratch work = scratchOf(child, ELEMENTS_AT_ONCE);
        Arrays.fill(out, 0, count, SEED);
        int picked = 0;
        for (int i = 0; i < count; i++) {
            int row = ColumnView.row(rows, from + i);
            int start = (int) column.listStart(row);
            int size = (int) column.listSize(row);
            for (int element = 0; element < size; element++) {
                work.rows[picked] = start + element;
                work.owners[picked++] = i;
                if (picked == ELEMENTS_AT_ONCE) {
                    foldElements(child, work, picked, out);
                    picked = 0;
                }
            }
        }
        foldElements(child, work, picked, out);
    }

    private void foldElements(ColumnView child, Scratch work, int picked, long[] out) {
        digest(child, work.rows, 0, picked, work.digests);
        for (int i = 0; i < picked; i++) {
            out[work.owners[i]] = fold(out[work.owners[i]], work.digests[i]);
        }
    }

    /** The arrays that a column's parent uses to read it. */
    private Scratch scratchOf(ColumnView column, int count) {
        Scratch found = scratch[column.type.node];
        if (found == null || found.rows.length < count) {
            found = new Scratch(new int[count], new int[count], new long[count]);
            scratch[column.type.node] = found;
        }
        return found;
    }

    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    private record Scratch(int[] rows, int[] owners, long[] digests) {}
}
