package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import java.util.function.Function;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Keeps the rows that pass a condition. See {@link Pipeline.Builder#filter}. */
final class FilterOperator extends TransformOperator {
    private final Function<Batch, IntPredicate> condition;
    private final SelectedRowCopier copies;
    private int[] kept = new int[0];

    FilterOperator(Function<Batch, IntPredicate> condition, SelectedRowCopier copies) {
        this.condition = condition;
        this.copies = copies;
    }

    @Override
    @Nullable
    Batch apply(Batch batch) {
        int rows = batch.rowCount();
        if (kept.length < rows) {
            kept = new int[rows];
        }
        IntPredicate passes = condition.apply(batch);
        int count = 0;
        for (int row = 0; row < rows; row++) {
            kept[count] = row;
            count += passes.test(row) ? 1 : 0;
        }
        return copies.keep(batch, kept, count);
    }
}
