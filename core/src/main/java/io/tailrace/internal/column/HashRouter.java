package io.tailrace.internal.column;

import java.util.List;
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
}
