package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import io.tailrace.internal.stored.IoThreads;
import io.tailrace.stored.PartitionReader;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A reader of a stored exchange, as an operator. See {@link SourceOperator#reading}. */
final class StoredSourceOperator implements SourceOperator {
    private final PartitionReader reader;

    /** Null after the last batch. */
    private @Nullable CompletableFuture<Optional<Batch>> next;

    StoredSourceOperator(PartitionReader reader) {
        this.reader = reader;
        next = read();
    }

    private CompletableFuture<Optional<Batch>> read() {
        return IoThreads.offload(() -> Optional.ofNullable(reader.take()));
    }

    @Override
    public @Nullable Batch poll() {
        if (next == null || !next.isDone()) {
            return null;
        }
        Batch batch = next.join().orElse(null);
        next = batch == null ? null : read();
        return batch;
    }

    @Override
    public boolean isFinished() {
        return next == null;
    }

    @Override
    public @Nullable CompletableFuture<?> ready() {
        return next;
    }

    @Override
    public void close() {
        if (next != null) {
            next.exceptionally(unwanted -> Optional.empty()).join().ifPresent(Batch::close);
        }
        reader.close();
    }
}
