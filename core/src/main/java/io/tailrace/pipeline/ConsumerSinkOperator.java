package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import java.util.function.Consumer;

/** Lends each batch to a callback. See {@link SinkOperator#of}. */
final class ConsumerSinkOperator implements SinkOperator {
    private final Consumer<Batch> consumer;
    private boolean finished;

    ConsumerSinkOperator(Consumer<Batch> consumer) {
        this.consumer = consumer;
    }

    @Override
    public void push(Batch batch) {
        try (batch) {
            consumer.accept(batch);
        }
    }

    @Override
    public void finish() {
        finished = true;
    }

    @Override
    public boolean isFinished() {
        return finished;
    }
}
