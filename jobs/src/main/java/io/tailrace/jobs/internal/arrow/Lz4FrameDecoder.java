package io.tailrace.jobs.internal.arrow;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4SafeDecompressor;
import net.jpountz.xxhash.XXHashFactory;

/**
 * Decodes an LZ4 frame with lz4-java's block decompressor. Its own frame reader refuses linked blocks, which Arrow C++
 * writes, and that of Commons Compress is several times slower. Not thread-safe.
 */
final class Lz4FrameDecoder {
    private static final LZ4SafeDecompressor BLOCKS =
            LZ4Factory.fastestInstance().safeDecompressor();
    private static final int MAGIC = 0x184D2204;
    private static final int VERSION_1 = 0x40;
    private static final int INDEPENDENT_BLOCKS = 0x20;
    private static final int BLOCK_CHECKSUMS = 0x10;
    private static final int CONTENT_SIZE = 0x08;
    private static final int CONTENT_CHECKSUM = 0x04;
    private static final int OPTIONS = INDEPENDENT_BLOCKS | BLOCK_CHECKSUMS | CONTENT_SIZE | CONTENT_CHECKSUM;
    private static final int WINDOW_BYTES = 64 << 10;

    /** A token's four bits of literal length, which at this value continue in the following bytes. */
    private static final int LONG_RUN = 15;

    private ByteBuffer scratch = ByteBuffer.allocate(0);

    /** Fills {@code out}, which starts at position 0, or throws an unchecked exception if the frame is damaged. */
    void decode(ByteBuffer frame, ByteBuffer out) {
        ByteBuffer in = frame.slice().order(ByteOrder.LITTLE_ENDIAN);
        check(in.getInt() == MAGIC);
        int flags = in.get();
        check((flags & ~OPTIONS) == VERSION_1);
        in.position(in.position() + 1 + ((flags & CONTENT_SIZE) == 0 ? 0 : Long.BYTES));
        check((byte) (checksum(in.slice(Integer.BYTES, in.position() - Integer.BYTES)) >> 8) == in.get());
        for (int header = in.getInt(); header != 0; header = in.getInt()) {
            int length = header & Integer.MAX_VALUE;
            check(length <= in.remaining());
            ByteBuffer block = in.slice(in.position(), length);
            in.position(in.position() + length);
            check((flags & BLOCK_CHECKSUMS) == 0 || checksum(block) == in.getInt());
            if (header < 0) {
                check(length <= out.remaining());
                out.put(block);
            } else {
                boolean linked = (flags & INDEPENDENT_BLOCKS) == 0 && out.position() > 0;
                BLOCKS.decompress(linked ? withWindow(block, out) : block, out);
            }
        }
        check(!out.hasRemaining());
        check((flags & CONTENT_CHECKSUM) == 0 || checksum(out.flip()) == in.getInt());
        check(!in.hasRemaining());
    }

    /**
     * Makes a linked block independent, by putting the output that it may refer to before its first literals. Rewinds
     * {@code out} by that much, since the block now produces those bytes again.
     */
    private ByteBuffer withWindow(ByteBuffer block, ByteBuffer out) {
        int window = Math.min(WINDOW_BYTES, out.position());
        int token = block.get() & 0xFF;
        long literals = token >> 4;
        for (int more = literals == LONG_RUN ? 255 : 0; more == 255; literals += more) {
            more = block.get() & 0xFF;
        }
        check(literals <= block.remaining());
        literals += window;
        int capacity = Math.toIntExact(2 + literals / 255 + window + block.remaining());
        if (scratch.capacity() < capacity) {
            scratch = ByteBuffer.allocate(Math.max(capacity, 3 * WINDOW_BYTES));
        }
        scratch.clear().put((byte) ((Math.min(literals, LONG_RUN) << 4) | (token & 0x0F)));
        for (long left = literals - LONG_RUN; left >= 0; left -= 255) {
            scratch.put((byte) Math.min(left, 255));
        }
        out.position(out.position() - window);
        return scratch.put(out.slice(out.position(), window)).put(block).flip();
    }

    private static int checksum(ByteBuffer bytes) {
        return XXHashFactory.fastestInstance().hash32().hash(bytes, 0, bytes.limit(), 0);
    }

    private static void check(boolean sound) {
        if (!sound) {
            throw new LZ4Exception("an LZ4 frame is damaged");
        }
    }
}
