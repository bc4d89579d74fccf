package io.tailrace.internal.wire;

import static io.tailrace.internal.wire.BlockEncoder.FRAME_PREFIX_BYTES;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.spec.Compression;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/** Reverses {@link BlockEncoder}. It is safe on untrusted bytes. One thread at a time. */
public final class BlockDecoder {
    private static final int RAW = 0;
    private static final int COLUMNS = 1 << (Byte.SIZE * ColumnEncoder.FLAG_OFFSET);

    private final BlockLayout layout;
    private final BlockAllocator memory;
    private @Nullable ColumnDecoder columns;

    /** It takes at most twice a block's declared raw size from {@code memory} at once, its result included. */
    public BlockDecoder(BlockLayout layout, BlockAllocator memory) {
        this.layout = layout;
        this.memory = memory;
    }

    /**
     * Returns the raw block, whose contents are still unchecked. The caller owns both.
     *
     * @throws ExchangeException of kind CORRUPT, unless the block decodes to exactly its declared size
     */
    public Block decode(Block block) {
        int form = formOf(block.parts().get(0));
        if (form != BlockEncoder.LZ4 && form != BlockEncoder.ZSTD) {
            return decodeColumns(block);
        }
        try (Block inner = decompress(block, form == BlockEncoder.LZ4 ? Compression.LZ4 : Compression.ZSTD)) {
            return decodeColumns(inner);
        }
    }

    private Block decompress(Block block, Compression codec) {
        ArrowBuf frame = block.parts().get(0);
        int bytes = frame.getInt(Integer.BYTES);
        require(bytes > block.bytes() && bytes <= block.rawBytes());
        try (Block inner = Block.of(block.rows(), memory.allocate(bytes), bytes, block.rawBytes())) {
            ArrowBuf source = frame.slice(FRAME_PREFIX_BYTES, frame.capacity() - FRAME_PREFIX_BYTES);
            require(Compressors.decompress(codec, source, inner.parts().get(0)));
            return inner.share();
        }
    }

    private Block decodeColumns(Block block) {
        int form = formOf(block.parts().get(0));
        int bytes = block.rawBytes();
        if (form == RAW) {
            require(bytes == block.bytes());
            return block.share();
        }
        require(form == COLUMNS && bytes > block.bytes());
        if (columns == null) {
            columns = new ColumnDecoder(layout);
        }
        try (Block raw = Block.of(block.rows(), memory.allocate(bytes), bytes, bytes)) {
            require(columns.decode(block.parts().get(0), raw.parts().get(0)));
            return raw.share();
        }
    }

    private static int formOf(ArrowBuf block) {
        require(block.capacity() >= FRAME_PREFIX_BYTES);
        return block.getInt(0);
    }

    private static void require(boolean valid) {
        if (!valid) {
            throw new ExchangeException(Kind.CORRUPT, "A block is corrupt: it does not decode to its declared size.");
        }
    }
}
