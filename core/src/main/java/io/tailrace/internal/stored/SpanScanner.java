package io.tailrace.internal.stored;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.wire.BlockDecoder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Iterator;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/** The blocks of some spans in turn, each checked against its checksum and decoded. One thread at a time. */
final class SpanScanner implements AutoCloseable {
    /** In place of a section, after the last block. */
    static final int END = Integer.MAX_VALUE;

    private final Iterator<DataObjectReader.Span> spans;
    private final ChunkQueue bytes;
    private final BlockDecoder decoder;
    private final BlockAllocator results;
    private final ByteBuffer header =
            ByteBuffer.allocate(DataObjectWriter.HEADER_BYTES).order(ByteOrder.LITTLE_ENDIAN);

    private DataObjectReader.Span span;
    private DataChecksum checksum;
    private IndexEntry position;
    private boolean hasHeader;

    /** Takes ownership of the queue, which is over the same spans. There is at least one. */
    SpanScanner(List<DataObjectReader.Span> spans, ChunkQueue bytes, BlockDecoder decoder, BlockAllocator results) {
        this.spans = spans.iterator();
        this.bytes = bytes;
        this.decoder = decoder;
        this.results = results;
        span = this.spans.next();
        checksum = new DataChecksum(span.object().record.attemptId());
        position = span.start();
    }

    /** The lowest section that any of the scanners has a block of, or {@link #END}. */
    static int nextSection(List<SpanScanner> scanners) throws IOException {
        int section = END;
        for (SpanScanner scanner : scanners) {
            section = Math.min(section, scanner.peekSection());
        }
        return section;
    }

    /** The object that the last block came from. */
    DataObjectReader object() {
        return span.object();
    }

    /** The section of the next block, or {@link #END}. */
    int peekSection() throws IOException {
        if (!hasHeader) {
            if (position.offset() == span.end().offset()) {
                require(position.equals(span.end()), "its blocks do not match its index");
                if (!spans.hasNext()) {
                    return END;
                }
                span = spans.next();
                checksum = new DataChecksum(span.object().record.attemptId());
                position = span.start();
            }
            long room = span.end().offset() - position.offset() - header.capacity();
            require(room > 0, "its blocks do not match its index");
            bytes.copyTo(header.clear());
            require(
                    checksum.of(position.offset(), header.slice(0, 20)) == header.getInt(20),
                    "a block's header fails its checksum");
            int section = header.getInt(0);
            int stored = header.getInt(8);
            int raw = header.getInt(12);
            require(
                    section >= 0
                            && section <= object().record.partitions()
                            && stored > 0
                            && stored <= Math.min(room, raw)
                            && raw <= span.largestBlockBytes(),
                    "a block's header is not valid");
            hasHeader = true;
        }
        return header.getInt(0);
    }

    /** The next raw block, which the caller owns and whose contents are still to be validated; or null at the end. */
    @Nullable
    Block next() throws IOException {
        if (peekSection() == END) {
            return null;
        }
        hasHeader = false;
        int rows = header.getInt(4);
        int stored = header.getInt(8);
        int raw = header.getInt(12);
        // A raw block becomes the caller's batch, which must not keep a whole chunk from being freed.
        ArrowBuf slice = stored < raw ? bytes.trySlice(stored) : null;
        try (Block block = Block.of(rows, slice == null ? results.allocate(stored) : slice, stored, raw)) {
            ByteBuffer body = block.parts().get(0).nioBuffer(0, stored);
            if (slice == null) {
                bytes.copyTo(body.duplicate());
            }
            require(
                    checksum.of(position.offset() + header.capacity(), body) == header.getInt(16),
                    "a block fails its checksum");
            position = position.plus(new IndexEntry((long) header.capacity() + stored, rows, raw));
            try {
                return decoder.decode(block);
            } catch (ExchangeException e) {
                throw blame(e);
            }
        }
    }

    /** Names the task in a failure that the last block has caused. */
    ExchangeException blame(ExchangeException failure) {
        return failure.kind() == ExchangeException.Kind.CORRUPT
                ? object().damaged("a block breaks the format", failure)
                : failure;
    }

    private void require(boolean intact, String problem) {
        if (!intact) {
            throw object().damaged(problem, null);
        }
    }

    @Override
    public void close() {
        bytes.close();
    }
}
