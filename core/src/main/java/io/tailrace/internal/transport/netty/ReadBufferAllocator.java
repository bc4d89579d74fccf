package io.tailrace.internal.transport.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.DefaultMaxMessagesRecvByteBufAllocator;
import io.tailrace.internal.wire.FrameDecoder;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Chooses where each socket read lands. The bulk of a payload goes straight into the buffer that will back its Arrow
 * vectors. Headers and small frames go through a small buffer, many to a read. Confined to the channel's event loop.
 */
final class ReadBufferAllocator extends DefaultMaxMessagesRecvByteBufAllocator {
    private static final int DIRECT_FROM_BYTES = 8 << 10;
    private static final int BETWEEN_LARGE_FRAMES_BYTES = 2 << 10;
    private static final int AMONG_SMALL_FRAMES_BYTES = 32 << 10;

    private final FrameDecoder decoder;
    private @Nullable ByteBuf lent;

    ReadBufferAllocator(FrameDecoder decoder) {
        super(16);
        this.decoder = decoder;
    }

    /** Whether these bytes are already in their place in the payload. */
    @SuppressWarnings("ReferenceEquality") // ByteBuf.equals compares contents.
    boolean isPayload(ByteBuf bytes) {
        return bytes == lent;
    }

    @Override
    public MaxMessageHandle newHandle() {
        return new MaxMessageHandle() {
            @Override
            public ByteBuf allocate(ByteBufAllocator allocator) {
                ByteBuffer rest = decoder.unfilledPayload();
                lent = rest != null && rest.remaining() >= DIRECT_FROM_BYTES
                        ? Unpooled.wrappedBuffer(rest).clear()
                        : null;
                return lent == null ? allocator.ioBuffer(guess()) : lent;
            }

            @Override
            public int guess() {
                int latest = decoder.blockBytes();
                return latest > 0 && latest < 2 * DIRECT_FROM_BYTES
                        ? AMONG_SMALL_FRAMES_BYTES
                        : BETWEEN_LARGE_FRAMES_BYTES;
            }
        };
    }
}
