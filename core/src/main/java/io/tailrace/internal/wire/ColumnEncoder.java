package io.tailrace.internal.wire;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockFormat;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.BufferType;
import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;

/**
 * Gives each buffer of a block the encoding that a sample has shown to suit it. The result has the shape of a raw block,
 * and an encoded buffer in it starts with its decoded size. One thread at a time.
 */
final class ColumnEncoder {
    /** Where a block says that its buffers' tags need not be zero. */
    static final int FLAG_OFFSET = 1;

    static final int SIZE_BYTES = Integer.BYTES;

    private static final int MIN_BUFFER_BYTES = 32;
    private static final int SAMPLE_BYTES = 8 << 10;
    private static final int BLOCKS_BETWEEN_SAMPLES = 32;
    private static final List<BufferEncoding> SAMPLED =
            List.of(BufferEncoding.PACKED, BufferEncoding.DELTA, BufferEncoding.DECIMAL, BufferEncoding.LZ4);

    private final BlockLayout layout;
    private final BufferCodec codec = new BufferCodec();
    private final BufferEncoding[] choices;
    private final int[] blocksUntilSample;

    ColumnEncoder(BlockLayout layout) {
        this.layout = layout;
        choices = new BufferEncoding[layout.buffers().size()];
        Arrays.fill(choices, BufferEncoding.RAW);
        blocksUntilSample = new int[choices.length];
    }

    /** Writes the block to {@code target}, which has room for it raw, and returns the bytes written. */
    int encode(Block raw, BlockEncoding encoding, ArrowBuf target) {
        List<ArrowBuf> buffers = BlockFormat.buffers(layout, raw);
        int position = BlockFormat.headerBytes(layout);
        target.setBytes(0, raw.parts().get(0), 0, position);
        target.setByte(FLAG_OFFSET, 1);
        for (int i = 0; i < buffers.size(); i++) {
            ArrowBuf values = buffers.get(i);
            int bytes = (int) values.capacity();
            int encoded = bytes < MIN_BUFFER_BYTES ? 0 : encode(i, values, encoding, target, position);
            if (encoded == 0) {
                target.setBytes(position, values, 0, bytes);
            } else {
                target.setInt(position, bytes);
                bytes = SIZE_BYTES + encoded;
                target.setInt(BlockFormat.descriptorOffset(layout, i), bytes);
            }
            int padded = (int) BlockFormat.align(bytes);
            target.setZero(position + bytes, padded - bytes);
            position += padded;
        }
        return position;
    }

    /** Writes one buffer after the place for its size, and its tag. Returns 0 if it is better left raw. */
    private int encode(int index, ArrowBuf values, BlockEncoding encoding, ArrowBuf block, int position) {
        BufferType type = layout.buffers().get(index);
        ArrowBuf target = block.slice(position + SIZE_BYTES, values.capacity() - SIZE_BYTES - 1);
        BufferEncoding used = BufferEncoding.CONSTANT;
        int bytes = codec.encode(used, type, values, target);
        if (bytes == 0) {
            if (--blocksUntilSample[index] < 0) {
                blocksUntilSample[index] = BLOCKS_BETWEEN_SAMPLES;
                choices[index] = sample(type, values, encoding.columns(), target);
            }
            used = choices[index];
            boolean forFrame = used == BufferEncoding.LZ4 || type.role() == BufferType.Role.DATA;
            if (forFrame && encoding.frame() != Compression.NONE) {
                return 0;
            }
            bytes = codec.encode(used, type, values, target);
        }
        if (bytes > 0) {
            block.setByte(BlockFormat.descriptorOffset(layout, index) + BlockFormat.ENCODING_OFFSET, used.tag);
        } else {
            choices[index] = BufferEncoding.RAW;
        }
        return bytes;
    }

    /** Tries each encoding on the start of the buffer. Unless forced, one must save an eighth over a cheaper one. */
    private BufferEncoding sample(BufferType type, ArrowBuf values, ColumnEncoding level, ArrowBuf scratch) {
        int width = BufferCodec.width(type);
        long bestBytes = Math.min(values.capacity(), (long) Math.max(2, SAMPLE_BYTES / width) * width);
        ArrowBuf sample = values.slice(0, bestBytes);
        BufferEncoding best = BufferEncoding.RAW;
        for (BufferEncoding candidate : SAMPLED) {
            int bytes = candidate.suits(type) ? codec.encode(candidate, type, sample, scratch) : 0;
            if (bytes > 0 && bytes < (level == ColumnEncoding.FORCED ? bestBytes : bestBytes - bestBytes / 8)) {
                best = candidate;
                bestBytes = bytes;
            }
        }
        return best;
    }
}
