package io.tailrace.pipeline;

import io.tailrace.Source;
import io.tailrace.data.Batch;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One driver's source of a plain or a merging receiver, as an operator. */
record ExchangeSourceOperator(Source source) implements SourceOperator {
    @Override
    public @Nullable Batch poll() {
        return source.poll();
    }

    @Override
    public boolean isFinished() {
        return source.isFinished();
    }

    @Override
    public CompletableFuture<?> ready() {
        return source.ready();
    }

    @Override
    public void close() {
        source.close();
    }
}
