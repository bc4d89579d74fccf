package io.tailrace.internal.partition;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.hash.ValueHasher;
import io.tailrace.spec.HotKeys;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Routes by the hash of key columns, but sends a hot key's rows to the partitions in turn, or to all of them. */
final class HotKeyRouter implements RowRouter {
    private static final int ROWS_AT_ONCE = 1024;

    /** So few slots are taken that most other keys find an empty one at once. */
    private static final int SLOTS_PER_KEY = 16;

    private static final int EMPTY = -1;

    private final ColumnView[] keys;
    private final ValueHasher hasher;
    private final int partitions;
    private final boolean replicates;
    private final long[] hashes = new long[ROWS_AT_ONCE];

    // An open-addressed table from a hot key's hash to the partition that gets its next row.
    private final long[] hotHashes;
    private final int[] turns;

    HotKeyRouter(BatchView table, List<String> columns, HotKeys hotKeys, int partitions, boolean replicates) {
        keys = columns.stream().map(table::column).toArray(ColumnView[]::new);
        hasher = new ValueHasher(table.layout);
        this.partitions = partitions;
        this.replicates = replicates;
        hotHashes = new long[Integer.highestOneBit(hotKeys.keys().size() + SLOTS_PER_KEY) * SLOTS_PER_KEY];
        turns = new int[hotHashes.length];
        Arrays.fill(turns, EMPTY);
        for (HotKeys.HotKey key : hotKeys.keys()) {
            int slot = slotOf(key.hash());
            hotHashes[slot] = key.hash();
            turns[slot] = ValueHasher.partition(key.hash(), partitions);
        }
    }

    /** The slot that holds the hash, or else an empty one. */
    private int slotOf(long hash) {
        int mask = turns.length - 1;
        int slot = (int) hash & mask;
        while (turns[slot] != EMPTY && hotHashes[slot] != hash) {
            slot = (slot + 1) & mask;
        }
        return slot;
    }

    @Override
    public void route(int @Nullable [] rows, int from, int count, int[] out) {
        for (int done = 0; done < count; done += ROWS_AT_ONCE) {
            int chunk = Math.min(ROWS_AT_ONCE, count - done);
            hasher.hash(keys, rows, from + done, chunk, hashes);
            for (int i = 0; i < chunk; i++) {
                out[done + i] = partitionOf(hashes[i]);
            }
        }
    }

    private int partitionOf(long hash) {
        int slot = slotOf(hash);
        int turn = turns[slot];
        if (turn == EMPTY) {
            return ValueHasher.partition(hash, partitions);
        }
        turns[slot] = turn + 1 == partitions ? 0 : turn + 1;
        return replicates ? EVERY_PARTITION : turn;
    }

    @Override
    public boolean replicates() {
        return replicates;
    }
}
