package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import java.util.function.Consumer;

/** An operator that takes batches. */
public interface SinkOperator extends Operator {
    /** A sink that lends each batch to {@code consumer}, and then closes it. */
    static SinkOperator of(Consumer<Batch> consumer) {
        return new ConsumerSinkOperator(consumer);
    }

    /** Whether {@link #push} may be called now. */
    default boolean needsInput() {
        return true;
    }

    /** Takes ownership of a batch, even when it throws. The batch is never empty. */
    void push(Batch batch) throws Exception;

    /**
     * Says that the whole input has been pushed. The driver goes on until {@link #isFinished()}. An operator that is
     * short-circuited or whose query fails is closed without this call.
     */
    void finish() throws Exception;
}
