package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Passes rows until the instance's limit is reached. See {@link Pipeline.Builder#limit}. */
final class LimitOperator extends TransformOperator {
    /** The rows that the drivers of one instance may still pass. */
    static final class Allowance {
        private final AtomicLong left;
        private final CompletableFuture<Void> spent = new CompletableFuture<>();

        Allowance(long rows) {
            left = new AtomicLong(rows);
        }

        private int take(int wanted) {
            long before = left.getAndUpdate(rows -> Math.max(0, rows - wanted));
            if (before <= wanted) {
                spent.complete(null);
            }
            return (int) Math.min(before, wanted);
        }
    }

    private final Allowance allowance;
    private final SelectedRowCopier copies;

    LimitOperator(Allowance allowance, SelectedRowCopier copies) {
        this.allowance = allowance;
        this.copies = copies;
    }

    @Override
    @Nullable
    Batch apply(Batch batch) {
        return copies.keep(batch, null, allowance.take(batch.rowCount()));
    }

    @Override
    boolean isSatisfied() {
        return allowance.left.get() == 0;
    }

    /** A driver that is waiting for input must be woken when another has reached the limit. */
    @Override
    public CompletableFuture<?> ready() {
        return allowance.spent;
    }
}
