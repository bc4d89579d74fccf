package io.tailrace.internal.wire;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdException;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.column.Block;
import io.tailrace.internal.column.BlockMemory;
import java.nio.ByteBuffer;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import org.apache.arrow.memory.ArrowBuf;

/** Undoes {@link BlockEncoder}, whatever the bytes. One thread at a time. */
public final class BlockDecoder {
    private final BlockMemory memory;

    public BlockDecoder(BlockMemory memory) {
        this.memory = memory;
    }

    /** Returns the raw block, whose contents are still unchecked. The caller owns both. */
    public Block decode(Block block) {
        ArrowBuf first = block.parts().get(0);
        byte tag = first.getByte(0);
        if (tag == 0) {
            return block.share();
        }
        int size = block.rawBytes();
        if ((tag != BlockEncoder.LZ4 && tag != BlockEncoder.ZSTD) || size <= block.bytes()) {
            throw corrupt();
        }
        try (Block raw = Block.of(block.rows(), memory.allocate(size), size, size)) {
            ByteBuffer source = first.nioBuffer(1, block.bytes() - 1);
            ByteBuffer target = raw.parts().get(0).nioBuffer(0, size);
            int produced = tag == BlockEncoder.LZ4
                    ? LZ4Factory.fastestInstance()
                            .safeDecompressor()
                            .decompress(source, 0, source.remaining(), target, 0, size)
                    : Zstd.decompress(target, source);
            if (produced != size) {
                throw corrupt();
            }
            return raw.share();
        } catch (LZ4Exception | ZstdException e) {
            throw corrupt();
        }
    }

    private static ExchangeException corrupt() {
        return new ExchangeException(Kind.CORRUPT, "A batch does not decompress to its declared size.");
    }
}
