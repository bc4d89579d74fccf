package io.tailrace.jobs.internal.arrow;

import static org.apache.arrow.vector.compression.CompressionUtil.SIZE_OF_UNCOMPRESSED_LENGTH;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.BufferUnderflowException;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4FrameOutputStream;
import org.apache.arrow.compression.ZstdCompressionCodec;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.compression.AbstractCompressionCodec;
import org.apache.arrow.vector.compression.CompressionCodec;
import org.apache.arrow.vector.compression.CompressionUtil.CodecType;
import org.apache.arrow.vector.compression.NoCompressionCodec;

/** The codecs of compressed IPC. A codec serves one thread at a time. */
final class IpcCodecs implements CompressionCodec.Factory {
    static CompressionCodec named(String name) {
        return switch (name) {
            case "lz4" -> new Lz4Codec();
            case "zstd" -> new ZstdCompressionCodec();
            default -> NoCompressionCodec.INSTANCE;
        };
    }

    @Override
    public CompressionCodec createCodec(CodecType type) {
        return type == CodecType.LZ4_FRAME ? new Lz4Codec() : new ZstdCompressionCodec();
    }

    @Override
    public CompressionCodec createCodec(CodecType type, int level) {
        return createCodec(type);
    }

    /** Arrow's own LZ4 codec is several times slower than lz4-java, in both directions. */
    private static final class Lz4Codec extends AbstractCompressionCodec {
        /** No LZ4 data expands more than this. */
        private static final int MAX_RATIO = 255;

        private final Lz4FrameDecoder decoder = new Lz4FrameDecoder();

        @Override
        protected ArrowBuf doCompress(BufferAllocator allocator, ArrowBuf plain) {
            ByteArrayOutputStream packed = new ByteArrayOutputStream();
            try (OutputStream out = new LZ4FrameOutputStream(packed, LZ4FrameOutputStream.BLOCKSIZE.SIZE_64KB)) {
                plain.getBytes(0, out, Math.toIntExact(plain.writerIndex()));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            long length = SIZE_OF_UNCOMPRESSED_LENGTH + packed.size();
            ArrowBuf buffer = allocator.buffer(length);
            buffer.setBytes(SIZE_OF_UNCOMPRESSED_LENGTH, packed.toByteArray());
            return buffer.writerIndex(length);
        }

        @Override
        protected ArrowBuf doDecompress(BufferAllocator allocator, ArrowBuf packed) {
            long length = readUncompressedLength(packed);
            long frameBytes = packed.writerIndex() - SIZE_OF_UNCOMPRESSED_LENGTH;
            if (length < 0 || length > MAX_RATIO * frameBytes) {
                throw new LZ4Exception("an LZ4 buffer has a wrong length");
            }
            if (Math.max(length, frameBytes) > Integer.MAX_VALUE) {
                throw new LZ4Exception("an LZ4 buffer is over the limit of 2 GiB");
            }
            ArrowBuf plain = allocator.buffer(length);
            try {
                decoder.decode(packed.nioBuffer(SIZE_OF_UNCOMPRESSED_LENGTH, (int) frameBytes), plain.nioBuffer(0, (int)
                        length));
                return plain.writerIndex(length);
            } catch (LZ4Exception | BufferUnderflowException | IllegalArgumentException e) {
                plain.close();
                throw new LZ4Exception("an LZ4 frame is damaged", e);
            }
        }

        @Override
        public CodecType getCodecType() {
            return CodecType.LZ4_FRAME;
        }
    }
}
