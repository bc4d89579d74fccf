package io.tailrace.internal.stored;

import io.tailrace.internal.block.BlockAllocator;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of some spans, end to end. They are fetched in chunks, each with one request that holds no file or
 * connection afterwards, and several ahead where requests have latency. One thread at a time.
 */
final class ChunkQueue implements AutoCloseable {
    private record Chunk(ArrowBuf buffer, int bytes, CompletableFuture<?> filled) {}

    private final List<DataObjectReader.Span> spans;
    private final int chunkBytes;
    private final int depth;
    private final IoThreads threads;
    private final BlockAllocator memory;
    private final AtomicBoolean closed;
    private final ArrayDeque<Chunk> chunks = new ArrayDeque<>();
    private int requestedSpans;
    private long requestedBytes;
    private int position;

    /**
     * It holds at most {@code depth} chunks.
     *
     * @param closed shared by a reader's queues, so that closing the first drops the requests that any has not sent
     */
    ChunkQueue(
            List<DataObjectReader.Span> spans,
            int chunkBytes,
            int depth,
            IoThreads threads,
            BlockAllocator memory,
            AtomicBoolean closed) {
        this.spans = spans;
        this.chunkBytes = chunkBytes;
        this.depth = depth;
        this.threads = threads;
        this.memory = memory;
        this.closed = closed;
    }

    /** Starts as many requests as there is room for. */
    void request() {
        while (chunks.size() < depth && requestedSpans < spans.size()) {
            DataObjectReader.Span span = spans.get(requestedSpans);
            long offset = span.start().offset() + requestedBytes;
            int bytes = (int) Math.min(chunkBytes, span.end().offset() - offset);
            ArrowBuf buffer = memory.allocate(bytes);
            try {
                chunks.add(new Chunk(buffer, bytes, threads.start(buffer.nioBuffer(0, bytes), into -> {
                    if (!closed.get()) {
                        span.object().read(offset, into);
                    }
                    return into;
                })));
            } catch (RuntimeException | Error e) {
                buffer.close();
                throw e;
            }
            requestedBytes += bytes;
            if (offset + bytes == span.end().offset()) {
                requestedSpans++;
                requestedBytes = 0;
            }
        }
    }

    private Chunk current() throws IOException {
        if (!chunks.isEmpty() && position == chunks.element().bytes) {
            chunks.remove().buffer.close();
            position = 0;
        }
        request();
        IoThreads.await(chunks.element().filled);
        return chunks.element();
    }

    /** Fills the buffer with the next bytes. */
    void copyTo(ByteBuffer target) throws IOException {
        while (target.hasRemaining()) {
            Chunk chunk = current();
            int count = Math.min(target.remaining(), chunk.bytes - position);
            target.put(chunk.buffer.nioBuffer(position, count));
            position += count;
        }
    }

    /** The next bytes with no copy, or null if they are not in one chunk. Close the result before the next call. */
    @Nullable
    ArrowBuf trySlice(int bytes) throws IOException {
        Chunk chunk = current();
        if (bytes > chunk.bytes - position) {
            return null;
        }
        chunk.buffer.getReferenceManager().retain();
        position += bytes;
        return chunk.buffer.slice(position - bytes, bytes);
    }

    @Override
    public void close() {
        closed.set(true);
        for (Chunk chunk : chunks) {
            IoThreads.awaitQuietly(chunk.filled);
            chunk.buffer.close();
        }
        chunks.clear();
    }
}
