package io.tailrace.internal.column;

import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.jspecify.annotations.Nullable;

/** Routes by the hash of key columns. */
final class HashRouter implements Router {
    /** Few enough that the hashes stay in the first-level cache between passes. */
    private static final int ROWS_AT_ONCE = 1024;

    private final Column[] keys;
    private final int partitions;
    private final Digests digests;
    private long[] hashes = new long[0];

    HashRouter(Table table, List<String> columns, int partitions) {
        this.keys = columns.stream().map(table::column).toArray(Column[]::new);
        this.partitions = partitions;
        digests = new Digests(table.layout);
    }

    @Override
    public void route(int @Nullable [] rows, int from, int count, int[] out) {
        if (rows == null && keys.length == 1 && isPlainInteger(keys[0])) {
            int width = keys[0].type.width;
            routeIntegers(keys[0].first + (long) from * width, width, count, partitions, out);
            return;
        }
        if (hashes.length < Math.min(count, ROWS_AT_ONCE)) {
            hashes = new long[Math.min(2 * count, ROWS_AT_ONCE)];
        }
        for (int done = 0; done < count; done += ROWS_AT_ONCE) {
            int n = Math.min(ROWS_AT_ONCE, count - done);
            digests.hash(keys, rows, from + done, n, hashes);
            for (int i = 0; i < n; i++) {
                out[done + i] = Digests.partition(hashes[i], partitions);
            }
        }
    }

    private static boolean isPlainInteger(Column key) {
        return key.type.kind == ColumnType.Kind.FIXED
                && key.type.storage instanceof ArrowType.Int
                && !key.type.unsigned
                && key.validity == Bits.ALL_SET;
    }

    /** The commonest key in one pass, so that the multiplications hide the wait for memory. */
    private static void routeIntegers(long values, int width, int count, int partitions, int[] out) {
        for (int i = 0; i < count; i++) {
            long digest = Residues.ofSigned(Memory.signed(values, i, width));
            out[i] = Digests.partitionOfOne(digest, partitions);
        }
    }
}
