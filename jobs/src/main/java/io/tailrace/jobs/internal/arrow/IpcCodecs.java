package io.tailrace.jobs.internal.arrow;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import net.jpountz.lz4.LZ4FrameOutputStream;
import org.apache.arrow.compression.Lz4CompressionCodec;
import org.apache.arrow.compression.ZstdCompressionCodec;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.compression.CompressionCodec;
import org.apache.arrow.vector.compression.CompressionUtil;
import org.apache.arrow.vector.compression.NoCompressionCodec;

/** The codecs of compressed IPC. */
final class IpcCodecs {
    private IpcCodecs() {}

    static CompressionCodec forWriting(String name) {
        return switch (name) {
            case "lz4" -> new FastLz4();
            case "zstd" -> new ZstdCompressionCodec();
            default -> NoCompressionCodec.INSTANCE;
        };
    }

    /** Arrow's own LZ4 compressor is pure Java that searches for the best match, far too slowly for a shuffle. */
    private static final class FastLz4 extends Lz4CompressionCodec {
        @Override
        protected ArrowBuf doCompress(BufferAllocator allocator, ArrowBuf plain) {
            ByteArrayOutputStream packed = new ByteArrayOutputStream();
            try (OutputStream out = new LZ4FrameOutputStream(packed, LZ4FrameOutputStream.BLOCKSIZE.SIZE_64KB)) {
                plain.getBytes(0, out, Math.toIntExact(plain.writerIndex()));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            long length = CompressionUtil.SIZE_OF_UNCOMPRESSED_LENGTH + packed.size();
            ArrowBuf buffer = allocator.buffer(length);
            buffer.setBytes(CompressionUtil.SIZE_OF_UNCOMPRESSED_LENGTH, packed.toByteArray());
            return buffer.writerIndex(length);
        }
    }
}
