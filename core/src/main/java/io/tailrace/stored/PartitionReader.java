package io.tailrace.stored;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.data.Batch;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.BlockArrowReader;
import io.tailrace.internal.stored.RangeReader;
import java.io.IOException;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/**
 * The rows of some partitions of some attempts. Calls take turns, and may block on the storage. It holds no file or
 * connection open but while it fetches. Once it has thrown, it throws the same again, so that a short result never looks
 * whole.
 */
public final class PartitionReader implements AutoCloseable {
    /** The {@link #partition} of rows that go to every partition. */
    public static final int EVERY_PARTITION = -1;

    private final BlockLayout layout;
    private final boolean byPartition;
    private final BufferAllocator allocator;

    @GuardedBy("this")
    private @Nullable RangeReader reader;

    @GuardedBy("this")
    private @Nullable Exception failure;

    @GuardedBy("this")
    private @Nullable Integer partition;

    PartitionReader(RangeReader reader, boolean byPartition, BufferAllocator allocator) {
        this.reader = reader;
        this.byPartition = byPartition;
        this.allocator = allocator;
        layout = reader.layout();
    }

    /**
     * The next batch, or null after the last. The caller owns it, and it may outlive the reader. It is never empty.
     *
     * @throws io.tailrace.error.TaskOutputException if a task's output is missing, damaged or discarded
     */
    public @Nullable Batch take() throws IOException {
        Batch batch = layout.newBatch(allocator);
        boolean loaded = false;
        try {
            loaded = load(batch);
            return loaded ? batch : null;
        } finally {
            if (!loaded) {
                batch.close();
            }
        }
    }

    /**
     * The partition of the last batch, or {@link #EVERY_PARTITION}.
     *
     * @throws IllegalStateException unless there is such a batch, from a reader that merges or was opened by partition
     */
    public synchronized int partition() {
        if (partition == null) {
            throw new IllegalStateException(
                    byPartition
                            ? "The reader has no current batch."
                            : "This reader mixes partitions: use openReaderByPartition.");
        }
        return partition;
    }

    private synchronized boolean load(Batch batch) throws IOException {
        if (failure instanceof IOException again) {
            throw again;
        } else if (failure instanceof RuntimeException again) {
            throw again;
        } else if (reader == null) {
            throw new IllegalStateException("The reader has been closed.");
        }
        try {
            boolean loaded = reader.loadInto(batch);
            partition = loaded && byPartition ? reader.partition() : null;
            return loaded;
        } catch (IOException | RuntimeException | Error e) {
            failure = e instanceof Exception exception ? exception : null;
            close();
            throw e;
        }
    }

    /**
     * The same rows as Arrow's reader, which the caller must close, and that closes this one. Its vectors last until the
     * next {@code loadNextBatch}. An {@code ExchangeException} is the cause of an {@code IOException} there.
     */
    public ArrowReader asReader() {
        return new BlockArrowReader(allocator, layout) {
            private boolean ended;

            @Override
            public boolean loadNextBatch() throws IOException {
                boolean loaded = super.loadNextBatch();
                if (!loaded && !ended) {
                    throw new IOException("The reader has been closed.");
                }
                return loaded;
            }

            @Override
            protected boolean loadInto(Batch vectors) throws IOException {
                ended = !PartitionReader.this.load(vectors);
                return !ended;
            }

            @Override
            protected void closeReadSource() {
                PartitionReader.this.close();
            }
        };
    }

    /** Frees its buffers, once the requests in progress have ended. A second call does nothing. */
    @Override
    public synchronized void close() {
        RangeReader open = reader;
        reader = null;
        if (open != null) {
            open.close();
        }
    }
}
