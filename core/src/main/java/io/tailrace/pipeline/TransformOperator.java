package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import org.jspecify.annotations.Nullable;

/** A processor that turns each batch into at most one. */
abstract class TransformOperator implements Processor {
    private @Nullable Batch output;
    private boolean inputEnded;

    /** Borrows the batch. The result is the batch itself, a new one, or null for no rows. */
    abstract @Nullable Batch apply(Batch batch);

    /** Frees an input that a new batch has been made from. */
    void release(Batch input) {
        input.close();
    }

    /** Whether no more input is wanted, though it has not ended. */
    boolean isSatisfied() {
        return false;
    }

    @Override
    public boolean needsInput() {
        return output == null;
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public final void push(Batch batch) {
        try {
            output = apply(batch);
        } finally {
            if (output == null) {
                batch.close();
            } else if (output != batch) {
                release(batch);
            }
        }
    }

    @Override
    public final @Nullable Batch poll() {
        Batch batch = output;
        output = null;
        return batch;
    }

    @Override
    public void finish() {
        inputEnded = true;
    }

    @Override
    public final boolean isFinished() {
        return output == null && (inputEnded || isSatisfied());
    }

    @Override
    public final void close() {
        Batch left = poll();
        if (left != null) {
            left.close();
        }
    }
}
