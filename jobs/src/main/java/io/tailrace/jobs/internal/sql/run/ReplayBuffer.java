package io.tailrace.jobs.internal.sql.run;

import io.tailrace.data.Batch;
import io.tailrace.jobs.internal.arrow.BatchReader;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.LongConsumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Retains the latest batches of a stream that DuckDB scans, so that a query whose error message was lost can be run
 * again on them (see {@link StreamingResultReader}). It also times the waits for the stream. Thread-safe.
 */
final class ReplayBuffer implements AutoCloseable {
    private static final int MAX_BATCHES = 32;
    private static final long MAX_BYTES = 2 << 20;

    private final BufferAllocator allocator;
    private final Deque<ArrowRecordBatch> batches = new ArrayDeque<>();
    private long bytes;
    private boolean dropped;
    private boolean closed;

    ReplayBuffer(BufferAllocator allocator) {
        this.allocator = allocator;
    }

    /** The same rows. The result owns the reader. */
    ArrowReader record(ArrowReader rows, LongConsumer waitedNanos) {
        return new ForwardingReader(rows, allocator) {
            @Override
            public boolean loadNextBatch() throws IOException {
                long startNanos = System.nanoTime();
                boolean loaded = super.loadNextBatch();
                waitedNanos.accept(System.nanoTime() - startNanos);
                if (loaded) {
                    retain(this);
                }
                return loaded;
            }
        };
    }

    private synchronized void retain(ArrowReader rows) throws IOException {
        if (closed) {
            return;
        }
        while (batches.size() == MAX_BATCHES || bytes > MAX_BYTES) {
            try (ArrowRecordBatch oldest = batches.remove()) {
                bytes -= oldest.computeBodyLength();
                dropped = true;
            }
        }
        batches.add(new VectorUnloader(rows.getVectorSchemaRoot()).getRecordBatch());
        bytes += batches.getLast().computeBodyLength();
    }

    synchronized boolean isComplete() {
        return !dropped;
    }

    /** A reader that consumes the retained batches. */
    ArrowReader replay(Schema schema) {
        return new BatchReader(schema, allocator, () -> next(schema));
    }

    private synchronized @Nullable Batch next(Schema schema) {
        if (batches.isEmpty()) {
            return null;
        }
        VectorSchemaRoot root = VectorSchemaRoot.create(schema, allocator);
        try (ArrowRecordBatch batch = batches.remove()) {
            new VectorLoader(root).load(batch);
        }
        return Batch.of(root);
    }

    /** Frees the batches, and retains no more. */
    @Override
    public synchronized void close() {
        closed = true;
        batches.forEach(ArrowRecordBatch::close);
        batches.clear();
    }
}
