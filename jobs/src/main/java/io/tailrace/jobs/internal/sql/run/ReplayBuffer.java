package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.internal.arrow.ForwardingReader;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.LongConsumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Watches a stream on its way into DuckDB. It times the waits, and holds on to the latest few batches, so that a query
 * which fails on them {@linkplain StreamingResultReader#lostItsMessage with no message} can be shown them again. Thread-safe.
 */
final class ReplayBuffer implements AutoCloseable {
    private static final int MAX_BATCHES = 32;
    private static final long MAX_BYTES = 2 << 20;

    private final BufferAllocator allocator;
    private final Deque<ArrowRecordBatch> latest = new ArrayDeque<>();
    private long bytes;
    private boolean dropped;
    private boolean closed;

    ReplayBuffer(BufferAllocator allocator) {
        this.allocator = allocator;
    }

    /** The same rows. The result owns the reader. */
    ArrowReader watch(ArrowReader rows, LongConsumer waitedNanos) {
        return new ForwardingReader(rows, allocator) {
            @Override
            public boolean loadNextBatch() throws IOException {
                long startNanos = System.nanoTime();
                boolean loaded = super.loadNextBatch();
                waitedNanos.accept(System.nanoTime() - startNanos);
                if (loaded) {
                    hold(this);
                }
                return loaded;
            }
        };
    }

    private synchronized void hold(ArrowReader rows) throws IOException {
        if (closed) {
            return;
        }
        while (latest.size() == MAX_BATCHES || bytes > MAX_BYTES) {
            try (ArrowRecordBatch oldest = latest.remove()) {
                bytes -= oldest.computeBodyLength();
                dropped = true;
            }
        }
        latest.add(new VectorUnloader(rows.getVectorSchemaRoot()).getRecordBatch());
        bytes += latest.getLast().computeBodyLength();
    }

    synchronized boolean holdsAll() {
        return !dropped;
    }

    /** The batches that are held, once. */
    ArrowReader again(Schema schema) {
        return new ArrowReader(allocator) {
            @Override
            public boolean loadNextBatch() throws IOException {
                prepareLoadNextBatch();
                synchronized (ReplayBuffer.this) {
                    if (latest.isEmpty()) {
                        return false;
                    }
                    loadRecordBatch(latest.remove());
                    return true;
                }
            }

            @Override
            public long bytesRead() {
                return 0;
            }

            @Override
            protected void closeReadSource() {}

            @Override
            protected Schema readSchema() {
                return schema;
            }
        };
    }

    /** Frees the batches, and holds no more. */
    @Override
    public synchronized void close() {
        closed = true;
        latest.forEach(ArrowRecordBatch::close);
        latest.clear();
    }
}
