package io.tailrace.internal.partition;

import io.tailrace.internal.column.ColumnView;
import io.tailrace.spec.Partitioning;
import java.util.Arrays;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.jspecify.annotations.Nullable;

/** Routes by the caller's function, which sees each batch once. */
final class CustomRouter implements RowRouter {
    private static final int UNSET = Integer.MIN_VALUE;

    private final Partitioning.Custom custom;
    private final int partitions;
    private int[] chosen = new int[0];

    CustomRouter(Partitioning.Custom custom, int partitions) {
        this.custom = custom;
        this.partitions = partitions;
    }

    @Override
    public void begin(VectorSchemaRoot root, DictionaryProvider dictionaries, int @Nullable [] rows, int count) {
        if (chosen.length != root.getRowCount()) {
            chosen = new int[root.getRowCount()];
        }
        Arrays.fill(chosen, UNSET);
        custom.function().partition(root, dictionaries, partitions, chosen);
        for (int i = 0; i < count; i++) {
            int row = ColumnView.row(rows, i);
            if (chosen[row] < 0 || chosen[row] >= partitions) {
                throw new IllegalArgumentException("The partition function '" + custom.name() + "' gave row " + row
                        + (chosen[row] == UNSET ? " no partition" : " the partition " + chosen[row])
                        + ", but must give one from 0 to " + (partitions - 1) + ".");
            }
        }
    }

    @Override
    public void route(int @Nullable [] rows, int from, int count, int[] out) {
        for (int i = 0; i < count; i++) {
            out[i] = chosen[ColumnView.row(rows, from + i)];
        }
    }
}
