package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Holds a driver back until the runtime filters of its sink have arrived, or have been waited for long enough. */
final class RuntimeFilterWaitOperator extends TransformOperator {
    private final CompletableFuture<?> over;
    private boolean waiting = true;

    RuntimeFilterWaitOperator(CompletableFuture<?> over) {
        this.over = over;
    }

    @Override
    Batch apply(Batch batch) {
        return batch;
    }

    @Override
    public boolean needsInput() {
        waiting = waiting && !over.isDone();
        return !waiting && super.needsInput();
    }

    @Override
    public @Nullable CompletableFuture<?> ready() {
        return waiting ? over : null;
    }
}
