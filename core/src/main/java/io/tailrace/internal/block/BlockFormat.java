package io.tailrace.internal.block;

import static org.apache.arrow.memory.util.MemoryUtil.getInt;
import static org.apache.arrow.memory.util.MemoryUtil.getLong;
import static org.apache.arrow.memory.util.MemoryUtil.putInt;
import static org.apache.arrow.memory.util.MemoryUtil.putLong;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.BufferType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToLongFunction;
import org.apache.arrow.memory.ArrowBuf;

/**
 * The header of a block, as {@code docs/format.md} specifies it.
 *
 * <pre>
 * u8 compression, 3 zeros, i32 rows
 * i32 length of each node, padded to 8 bytes
 * i32 size, u8 encoding, 3 zeros, for each buffer
 * the buffers, each padded to 8 bytes
 * </pre>
 */
public final class BlockFormat {
    /** The bytes before the nodes' lengths. The first is the compression tag. */
    public static final int PREFIX_BYTES = 8;

    /** Where a buffer's encoding tag is, from the start of its descriptor. */
    public static final int ENCODING_OFFSET = 4;

    private static final int MIN_ROWS = 4;
    private static final int MIN_BLOCK_BYTES = 256;

    private BlockFormat() {}

    /** The smallest block that has room for its header and for a few short rows. */
    public static int minBlockBytes(BlockLayout layout) {
        long bytes = headerBytes(layout);
        for (BufferType buffer : layout.buffers()) {
            int width = buffer.role() == BufferType.Role.DATA ? 8 : Math.min(buffer.width(), 32);
            bytes += align(1 + MIN_ROWS * width);
        }
        return (int) Math.max(MIN_BLOCK_BYTES, bytes);
    }

    /** Rounds up to the alignment of buffers. */
    public static long align(long bytes) {
        return (bytes + 7) & -8L;
    }

    public static int headerBytes(BlockLayout layout) {
        return descriptorOffset(layout, layout.buffers().size());
    }

    /** Where a buffer's size is, from the start of the block. */
    public static int descriptorOffset(BlockLayout layout, int buffer) {
        return PREFIX_BYTES + (int) align(4L * layout.nodes.size()) + 8 * buffer;
    }

    /**
     * The buffers of a raw block, without padding, in the order of {@link BlockLayout#buffers()}. They are slices that
     * are not retained. The header is the start of the block's first part.
     *
     * @throws ExchangeException of kind CORRUPT, if the header does not describe a raw block of this size
     */
    public static List<ArrowBuf> buffers(BlockLayout layout, Block raw) {
        List<ArrowBuf> parts = raw.parts();
        ArrowBuf head = parts.get(0);
        long position = headerBytes(layout);
        if (head.capacity() < position) {
            throw corrupt("it has " + raw.bytes() + " bytes, and its header needs " + position);
        }
        if (getInt(head.memoryAddress()) != 0) {
            throw corrupt("it is not raw");
        }
        int count = layout.buffers().size();
        List<ArrowBuf> buffers = new ArrayList<>(count);
        long descriptors = head.memoryAddress() + descriptorOffset(layout, 0);
        int part = 0;
        long total = position;
        for (int i = 0; i < count; i++) {
            // Read with its tag, which must be zero.
            long bytes = getLong(descriptors + 8L * i);
            if (bytes < 0 || bytes > Integer.MAX_VALUE) {
                throw corrupt("buffer " + i + " is not raw");
            }
            while (part < parts.size() - 1 && position >= parts.get(part).capacity()) {
                position -= parts.get(part++).capacity();
            }
            if (position + bytes > parts.get(part).capacity()) {
                throw corrupt("buffer " + i + " ends outside it");
            }
            buffers.add(parts.get(part).slice(position, bytes));
            position += align(bytes);
            total += align(bytes);
        }
        if (total != raw.bytes()) {
            throw corrupt("it has " + raw.bytes() + " bytes, and its header describes " + total);
        }
        return buffers;
    }

    public static void writeHeader(
            BlockLayout layout, long header, int rows, IntToLongFunction lengths, IntToLongFunction sizes) {
        long descriptors = header + descriptorOffset(layout, 0);
        putLong(descriptors - 8, 0);
        putLong(header, (long) rows << 32);
        for (int node = 0; node < layout.nodes.size(); node++) {
            putInt(header + PREFIX_BYTES + 4L * node, (int) lengths.applyAsLong(node));
        }
        for (int buffer = 0; buffer < layout.buffers().size(); buffer++) {
            putLong(descriptors + 8L * buffer, sizes.applyAsLong(buffer));
        }
    }

    static int rows(long header) {
        return getInt(header + 4);
    }

    static int length(long header, int node) {
        return getInt(header + PREFIX_BYTES + 4L * node);
    }

    static ExchangeException corrupt(String problem) {
        return new ExchangeException(ExchangeException.Kind.CORRUPT, "A block is corrupt: " + problem + ".");
    }
}
