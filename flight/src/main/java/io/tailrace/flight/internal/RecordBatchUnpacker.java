package io.tailrace.flight.internal;

import com.fasterxml.jackson.databind.util.ByteBufferBackedInputStream;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.flatbuf.BodyCompression;
import org.apache.arrow.flatbuf.Buffer;
import org.apache.arrow.flatbuf.CompressionType;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.compression.CompressionUtil;
import org.apache.arrow.vector.compression.NoCompressionCodec;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.commons.compress.compressors.lz4.FramedLZ4CompressorInputStream;

/**
 * Cuts the body of an IPC message into its plain buffers. Arrow's own code for this leaks when a client's message is
 * damaged, and inflates LZ4 on the heap with no limit.
 */
final class RecordBatchUnpacker {
    private RecordBatchUnpacker() {}

    /** Borrows the body. The caller closes the result. */
    static ArrowRecordBatch unpack(RecordBatch header, ArrowBuf body, BufferAllocator allocator) throws IOException {
        List<ArrowFieldNode> nodes = new ArrayList<>();
        for (int i = 0; i < header.nodesLength(); i++) {
            nodes.add(new ArrowFieldNode(
                    count(header.nodes(i).length()), count(header.nodes(i).nullCount())));
        }
        List<Long> variadicCounts = new ArrayList<>();
        for (int i = 0; i < header.variadicBufferCountsLength(); i++) {
            if (count(header.variadicBufferCounts(i)) > header.buffersLength()) {
                throw new IOException("a column has more buffers than its batch");
            }
            variadicCounts.add(header.variadicBufferCounts(i));
        }
        List<ArrowBuf> buffers = new ArrayList<>();
        List<ArrowBuf> inflated = new ArrayList<>();
        try {
            for (int i = 0; i < header.buffersLength(); i++) {
                ArrowBuf stored = slice(body, header.buffers(i));
                buffers.add(
                        header.compression() == null || stored.capacity() == 0
                                ? stored
                                : inflate(stored, header.compression(), allocator, inflated));
            }
            return new ArrowRecordBatch(
                    count(header.length()),
                    nodes,
                    buffers,
                    NoCompressionCodec.DEFAULT_BODY_COMPRESSION,
                    variadicCounts,
                    /* alignBuffers= */ true);
        } finally {
            inflated.forEach(ArrowBuf::close);
        }
    }

    private static int count(long value) throws IOException {
        if (value < 0 || value > Integer.MAX_VALUE) {
            throw new IOException("it has a count of " + value);
        }
        return (int) value;
    }

    private static ArrowBuf slice(ArrowBuf body, Buffer buffer) throws IOException {
        if (buffer.offset() < 0 || buffer.length() < 0 || buffer.length() > body.writerIndex() - buffer.offset()) {
            throw new IOException("a buffer lies outside the message");
        }
        return body.slice(buffer.offset(), buffer.length());
    }

    private static ArrowBuf inflate(
            ArrowBuf stored, BodyCompression compression, BufferAllocator allocator, List<ArrowBuf> inflated)
            throws IOException {
        long length = stored.getLong(0);
        ArrowBuf packed = stored.slice(Long.BYTES, stored.capacity() - Long.BYTES);
        if (length == CompressionUtil.NO_COMPRESSION_LENGTH) {
            return packed;
        }
        if (length == 0) {
            return allocator.getEmpty();
        }
        ArrowBuf plain = allocator.buffer(count(length));
        inflated.add(plain);
        InputStream bytes = new ByteBufferBackedInputStream(packed.nioBuffer());
        try (InputStream in = compression.codec() == CompressionType.ZSTD
                ? new ZstdInputStreamNoFinalizer(bytes)
                : new FramedLZ4CompressorInputStream(bytes)) {
            FlightMessage.fill(plain, in, length);
        }
        return plain.slice(0, length);
    }
}
