package io.tailrace.internal.wire;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdException;
import io.tailrace.spec.Compression;
import java.nio.ByteBuffer;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import org.apache.arrow.memory.ArrowBuf;

/** LZ4 blocks and Zstandard frames between buffers whose sizes are their capacities. */
final class Compressors {
    private static final int ZSTD_LEVEL = 1;
    private static final LZ4Factory LZ4 = LZ4Factory.fastestInstance();

    private Compressors() {}

    /** Returns the bytes written, or 0 if they would not fit {@code target}. */
    static int compress(Compression codec, ArrowBuf source, ArrowBuf target) {
        ByteBuffer in = whole(source);
        ByteBuffer out = whole(target);
        try {
            return codec == Compression.LZ4
                    ? LZ4.fastCompressor().compress(in, 0, in.remaining(), out, 0, out.remaining())
                    : Zstd.compress(out, in, ZSTD_LEVEL);
        } catch (LZ4Exception | ZstdException e) {
            return 0;
        }
    }

    /** Fills {@code target} from any bytes. Returns false unless they decompress to exactly its size. */
    static boolean decompress(Compression codec, ArrowBuf source, ArrowBuf target) {
        if (source.capacity() == 0 || target.capacity() == 0) {
            return false;
        }
        ByteBuffer in = whole(source);
        ByteBuffer out = whole(target);
        try {
            int produced = codec == Compression.LZ4
                    ? LZ4.safeDecompressor().decompress(in, 0, in.remaining(), out, 0, out.remaining())
                    : Zstd.decompress(out, in);
            return produced == target.capacity();
        } catch (LZ4Exception | ZstdException e) {
            return false;
        }
    }

    private static ByteBuffer whole(ArrowBuf buffer) {
        return buffer.nioBuffer(0, (int) buffer.capacity());
    }
}
