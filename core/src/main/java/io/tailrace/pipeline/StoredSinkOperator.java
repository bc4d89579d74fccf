package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import io.tailrace.internal.stored.IoThreads;
import io.tailrace.stored.TaskCommit;
import io.tailrace.stored.TaskWriter;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** An attempt of a stored exchange's task, as an operator. See {@link SinkOperator#writing}. */
final class StoredSinkOperator implements SinkOperator {
    private final TaskWriter writer;
    private final Supplier<byte[]> payload;
    private final Consumer<TaskCommit> onCommit;

    /** The write or commit whose end the driver has not seen yet. */
    private @Nullable CompletableFuture<Optional<TaskCommit>> pending;

    private boolean committed;

    StoredSinkOperator(TaskWriter writer, Supplier<byte[]> payload, Consumer<TaskCommit> onCommit) {
        this.writer = writer;
        this.payload = payload;
        this.onCommit = onCommit;
    }

    @Override
    public boolean needsInput() {
        collect();
        return pending == null && !committed;
    }

    @Override
    public void push(Batch batch) {
        pending = IoThreads.offload(() -> {
            writer.write(batch);
            return Optional.empty();
        });
    }

    /** The last write may still be in progress. */
    @Override
    public void finish() {
        byte[] bytes = payload.get();
        CompletableFuture<?> written = pending == null ? CompletableFuture.completedFuture(true) : pending;
        pending = written.thenCompose(done -> IoThreads.offload(() -> Optional.of(writer.commit(bytes))));
    }

    @Override
    public boolean isFinished() {
        collect();
        return committed;
    }

    private void collect() {
        if (pending != null && pending.isDone()) {
            Optional<TaskCommit> commit = pending.join();
            pending = null;
            committed = commit.isPresent();
            commit.ifPresent(onCommit);
        }
    }

    @Override
    public @Nullable CompletableFuture<?> ready() {
        return pending;
    }

    @Override
    public void close() throws IOException {
        if (pending != null) {
            IoThreads.awaitQuietly(pending);
        }
        writer.close();
    }
}
