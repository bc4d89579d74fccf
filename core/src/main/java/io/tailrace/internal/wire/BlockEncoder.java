package io.tailrace.internal.wire;

import com.github.luben.zstd.Zstd;
import io.tailrace.internal.column.Block;
import io.tailrace.internal.column.BlockMemory;
import io.tailrace.spec.Compression;
import java.nio.ByteBuffer;
import net.jpountz.lz4.LZ4Factory;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/** Makes raw blocks smaller for the network. One thread at a time. */
public final class BlockEncoder {
    static final byte LZ4 = 1;
    static final byte ZSTD = 2;

    private static final int ZSTD_LEVEL = 1;

    private final BlockMemory memory;

    /** It takes at most about twice a block's size from {@code memory} at once, its result included. */
    public BlockEncoder(BlockMemory memory) {
        this.memory = memory;
    }

    /** Returns a smaller block, or null if there is none. The caller owns both. {@code raw} has one part. */
    public @Nullable Block encode(Block raw, Compression compression) {
        boolean lz4 = compression == Compression.LZ4;
        int size = raw.bytes();
        int bound = lz4
                ? LZ4Factory.fastestInstance().fastCompressor().maxCompressedLength(size)
                : (int) Zstd.compressBound(size);
        ByteBuffer source = raw.parts().get(0).nioBuffer(0, size);
        try (ArrowBuf scratch = memory.allocate(1 + bound)) {
            scratch.setByte(0, lz4 ? LZ4 : ZSTD);
            ByteBuffer target = scratch.nioBuffer(1, bound);
            int bytes = 1
                    + (lz4
                            ? LZ4Factory.fastestInstance().fastCompressor().compress(source, 0, size, target, 0, bound)
                            : Zstd.compress(target, source, ZSTD_LEVEL));
            if (bytes >= size) {
                return null;
            }
            ArrowBuf exact = memory.allocate(bytes);
            exact.setBytes(0, scratch, 0, bytes);
            return Block.of(raw.rows(), exact, bytes, size);
        }
    }
}
