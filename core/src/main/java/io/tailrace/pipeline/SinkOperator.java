package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import io.tailrace.stored.TaskCommit;
import io.tailrace.stored.TaskWriter;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** An operator that takes batches. */
public interface SinkOperator extends Operator {
    /** A sink that lends each batch to {@code consumer}, and then closes it. */
    static SinkOperator of(Consumer<Batch> consumer) {
        return new ConsumerSinkOperator(consumer);
    }

    /** Like {@link #writing(TaskWriter, Supplier, Consumer)}, with no payload and no callback. */
    static SinkOperator writing(TaskWriter writer) {
        return writing(writer, () -> new byte[0], commit -> {});
    }

    /**
     * A sink that owns an attempt of a stored exchange's task, and writes it on a thread that is not the executor's. It
     * commits when its whole input has come, with the payload that it is then given, and otherwise abandons the attempt.
     */
    static SinkOperator writing(TaskWriter writer, Supplier<byte[]> payload, Consumer<TaskCommit> onCommit) {
        return new StoredSinkOperator(writer, payload, onCommit);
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
