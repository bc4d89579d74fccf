package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import io.tailrace.stored.PartitionReader;
import org.jspecify.annotations.Nullable;

/** An operator that yields batches. */
public interface SourceOperator extends Operator {
    /** A source that owns a reader of a stored exchange. It reads a batch ahead, on a thread that is not the executor's. */
    static SourceOperator reading(PartitionReader reader) {
        return new StoredSourceOperator(reader);
    }
    /**
     * Returns the next batch, which the caller owns and which may be empty. Null means that there is none now: this
     * operator is finished, needs input, or has a future to give from {@link #ready()}.
     */
    @Nullable
    Batch poll() throws Exception;
}
