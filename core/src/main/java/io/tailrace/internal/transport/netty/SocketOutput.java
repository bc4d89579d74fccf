package io.tailrace.internal.transport.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.tailrace.internal.wire.FrameWriter;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * The bytes on their way to one socket. Guarded by its connection's lock.
 *
 * <pre>
 * queue --any thread, while the channel has none--&gt; socket
 *   '----event loop--&gt; channel (TLS, or waiting for room) --&gt; socket
 * </pre>
 *
 * The first way lets the thread that built a block write it, while it is still in that core's cache and with no thread
 * to wake. It needs the JDK's socket, which unlike a native descriptor is safe to write while another thread closes it.
 */
final class SocketOutput implements FrameWriter.Output {
    /** Below this, copying a buffer beside its header is cheaper than an entry of its own in a gathering write. */
    private static final int COPY_BELOW_BYTES = 2 << 10;

    private record Piece(ByteBuffer bytes, Runnable release) {}

    private final Channel channel;
    private final @Nullable SocketChannel socket;
    private final Runnable onWritten;
    private final ArrayDeque<Piece> queue = new ArrayDeque<>();
    private final AtomicLong bytesInChannel = new AtomicLong();

    private volatile boolean failed;
    private @Nullable ByteBuf tail;
    private long queuedBytes;
    private long totalBytes;

    /** {@code onWritten} runs on the event loop, perhaps without the lock, when the channel has written some bytes. */
    SocketOutput(Channel channel, @Nullable SocketChannel socket, Runnable onWritten) {
        this.channel = channel;
        this.socket = socket;
        this.onWritten = onWritten;
    }

    @Override
    public ByteBuf tail() {
        if (tail == null) {
            tail = channel.alloc().ioBuffer(512);
        }
        return tail;
    }

    @Override
    public void append(ArrowBuf part) {
        ByteBuffer bytes = part.nioBuffer(0, (int) part.capacity());
        if (bytes.remaining() < COPY_BELOW_BYTES) {
            tail().writeBytes(bytes);
        } else {
            queueTail();
            part.getReferenceManager().retain();
            add(bytes, part::close);
        }
    }

    private void queueTail() {
        ByteBuf bytes = tail;
        if (bytes != null) {
            tail = null;
            add(bytes.nioBuffer(), bytes::release);
        }
    }

    private void add(ByteBuffer bytes, Runnable release) {
        queue.add(new Piece(bytes, release));
        queuedBytes += bytes.remaining();
        totalBytes += bytes.remaining();
    }

    /** What the socket has not taken yet. */
    long unwrittenBytes() {
        return queuedBytes + (tail == null ? 0 : tail.readableBytes()) + bytesInChannel.get();
    }

    /** Any thread. */
    long bytesInChannel() {
        return bytesInChannel.get();
    }

    /** All that has been flushed so far. */
    long totalBytes() {
        return totalBytes;
    }

    /** Writes as much as the socket takes without waiting. Returns false if the rest needs {@link #passToChannel}. */
    boolean writeDirectly() {
        queueTail();
        if (socket != null && !failed && bytesInChannel.get() == 0 && !queue.isEmpty()) {
            ByteBuffer[] buffers = new ByteBuffer[queue.size()];
            int count = 0;
            for (Piece piece : queue) {
                buffers[count++] = piece.bytes();
            }
            try {
                queuedBytes -= socket.write(buffers);
            } catch (IOException e) {
                return false; // The channel meets the same fault, and closes.
            }
            while (!queue.isEmpty() && !queue.element().bytes().hasRemaining()) {
                queue.remove().release().run();
            }
        }
        return queue.isEmpty();
    }

    /** Call it on the event loop. Nothing follows a failed write, or the peer would take it for the missing bytes. */
    @SuppressWarnings("FutureReturnValueIgnored") // The connection's listener is told of the close.
    void passToChannel() {
        while (!queue.isEmpty() && !failed) {
            Piece piece = queue.element();
            int bytes = piece.bytes().remaining();
            ChannelFuture write = channel.write(Unpooled.wrappedBuffer(piece.bytes()));
            queue.remove();
            queuedBytes -= bytes;
            bytesInChannel.addAndGet(bytes);
            write.addListener(written -> {
                if (!written.isSuccess()) {
                    failed = true;
                    channel.close();
                }
                piece.release().run();
                bytesInChannel.addAndGet(-bytes);
                onWritten.run();
            });
        }
        channel.flush();
    }

    /** Frees what the channel has not been given. */
    void close() {
        queueTail();
        queue.forEach(piece -> piece.release().run());
        queue.clear();
        queuedBytes = 0;
    }
}
