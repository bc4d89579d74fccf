package io.tailrace.internal.wire;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * Makes raw blocks smaller for the network, as {@code docs/encodings.md} specifies. One thread at a time.
 *
 * <pre>raw --ColumnEncoder--&gt; columns --LZ4 or Zstandard--&gt; u8 codec, 3 zeros, i32 size of the columns, bytes</pre>
 */
public final class BlockEncoder {
    static final int LZ4 = 1;
    static final int ZSTD = 2;
    static final int FRAME_PREFIX_BYTES = 8;

    private final BlockLayout layout;
    private final BlockAllocator memory;
    private @Nullable ColumnEncoder columns;

    /** It takes at most three times a block's size from {@code memory} at once, its result included. */
    public BlockEncoder(BlockLayout layout, BlockAllocator memory) {
        this.layout = layout;
        this.memory = memory;
    }

    /** Returns a smaller block, or null if there is none. The caller owns both. {@code raw} has one part. */
    public @Nullable Block encode(Block raw, BlockEncoding encoding) {
        if (encoding.columns() == ColumnEncoding.OFF) {
            return compress(raw, raw.parts().get(0), encoding.frame());
        }
        if (columns == null) {
            columns = new ColumnEncoder(layout);
        }
        try (ArrowBuf scratch = memory.allocate(raw.bytes())) {
            int bytes = columns.encode(raw, encoding, scratch);
            boolean smaller = bytes < raw.bytes();
            ArrowBuf inner = smaller ? scratch.slice(0, bytes) : raw.parts().get(0);
            Block compressed = compress(raw, inner, encoding.frame());
            return compressed == null && smaller ? copy(raw, inner) : compressed;
        }
    }

    private @Nullable Block compress(Block raw, ArrowBuf inner, Compression codec) {
        int innerBytes = (int) inner.capacity();
        if (codec == Compression.NONE || innerBytes <= 2 * FRAME_PREFIX_BYTES) {
            return null;
        }
        try (ArrowBuf scratch = memory.allocate(innerBytes)) {
            scratch.setInt(0, codec == Compression.LZ4 ? LZ4 : ZSTD);
            scratch.setInt(Integer.BYTES, innerBytes);
            ArrowBuf room = scratch.slice(FRAME_PREFIX_BYTES, innerBytes - FRAME_PREFIX_BYTES - 1);
            int bytes = Compressors.compress(codec, inner, room);
            return bytes == 0 ? null : copy(raw, scratch.slice(0, FRAME_PREFIX_BYTES + bytes));
        }
    }

    /** A queued block is charged for all the memory that it retains, so it does not stay in the scratch. */
    private Block copy(Block raw, ArrowBuf encoded) {
        int bytes = (int) encoded.capacity();
        ArrowBuf exact = memory.allocate(bytes);
        exact.setBytes(0, encoded, 0, bytes);
        return Block.of(raw.rows(), exact, bytes, raw.bytes());
    }
}
