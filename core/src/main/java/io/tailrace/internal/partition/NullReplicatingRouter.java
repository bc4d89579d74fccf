package io.tailrace.internal.partition;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.ColumnView;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sends its first row, and each row with a null key column, to every partition. Another router places the rest. */
final class NullReplicatingRouter implements RowRouter {
    private final List<ColumnView> keys;
    private final RowRouter byKey;
    private boolean replicatedAny;

    NullReplicatingRouter(BatchView table, List<String> columns, RowRouter byKey) {
        keys = columns.stream().map(table::column).toList();
        this.byKey = byKey;
    }

    @Override
    public void route(int @Nullable [] rows, int from, int count, int[] out) {
        byKey.route(rows, from, count, out);
        for (ColumnView key : keys) {
            for (int i = 0; i < count; i++) {
                if (key.isNullValue(ColumnView.row(rows, from + i))) {
                    out[i] = EVERY_PARTITION;
                }
            }
        }
        if (!replicatedAny && count > 0) {
            replicatedAny = true;
            out[0] = EVERY_PARTITION;
        }
    }

    @Override
    public boolean replicates() {
        return true;
    }
}
