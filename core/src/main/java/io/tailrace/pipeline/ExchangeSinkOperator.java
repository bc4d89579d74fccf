package io.tailrace.pipeline;

import io.tailrace.Sink;
import io.tailrace.data.Batch;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Writes to one driver's sink, which its {@link FragmentInstance} ends after the last statistics have gone. */
final class ExchangeSinkOperator implements SinkOperator {
    private final Sink sink;
    private final CompletableFuture<Void> stopped;
    private @Nullable Batch refused;
    private boolean inputEnded;

    ExchangeSinkOperator(Sink sink) {
        this.sink = sink;
        stopped = sink.stopped();
    }

    @Override
    public boolean needsInput() {
        Batch again = refused;
        if (again != null) {
            push(again);
        }
        return refused == null;
    }

    @Override
    public void push(Batch batch) {
        refused = null; // An offer that throws has taken the batch.
        if (!sink.offer(batch)) {
            refused = batch;
        }
    }

    @Override
    public void finish() {
        inputEnded = true;
    }

    @Override
    public boolean isFinished() {
        return (inputEnded && needsInput()) || !sink.wantsInput();
    }

    @Override
    public CompletableFuture<?> ready() {
        return refused == null ? stopped : sink.ready();
    }

    @Override
    public void close() {
        if (refused != null) {
            refused.close();
        }
    }
}
