package io.tailrace.internal.transport.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.ssl.NotSslRecordException;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.ImmediateEventExecutor;
import io.netty.util.concurrent.Promise;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.meter.NodeMeters;
import io.tailrace.internal.transport.Connection;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.FrameDecoder;
import io.tailrace.internal.wire.FrameEncoder;
import io.tailrace.internal.wire.Protocol;
import io.tailrace.internal.wire.WireException;
import io.tailrace.internal.wire.WireException.Fault;
import io.tailrace.profile.NodeMetric;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.security.cert.CertificateException;
import java.util.concurrent.RejectedExecutionException;
import javax.net.ssl.SSLException;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/** A {@link Connection} over one Netty channel. All state belongs to the channel's event loop. */
final class NettyConnection extends ChannelInboundHandlerAdapter implements Connection {
    /** Little enough that bytes are still in cache from their checksum when the kernel copies them. */
    private static final WriteBufferWaterMark WRITE_BUFFER = new WriteBufferWaterMark(256 << 10, 512 << 10);

    /** Below this, copying a buffer beside its header is cheaper than an entry of its own in a gathering write. */
    private static final int COPY_BELOW_BYTES = 2 << 10;

    private static final int SMALL_WRITES_BYTES = 16 << 10;

    private final Channel channel;
    private final Listener listener;
    private final NodeMeters meters;
    private final FrameDecoder decoder;
    private final ReadBufferAllocator readBuffers;
    private final Promise<@Nullable Void> gone = ImmediateEventExecutor.INSTANCE.newPromise();

    private @Nullable ByteBuf smallWrites;
    private @Nullable Throwable failure;
    private String peer = "an unknown address";
    private boolean bytesInBurst;

    NettyConnection(Channel channel, Listener listener, boolean plain, NodeMeters meters) {
        this.channel = channel;
        this.listener = listener;
        this.meters = meters;
        decoder = new FrameDecoder(listener);
        readBuffers = new ReadBufferAllocator(decoder);
        channel.config().setOption(ChannelOption.TCP_NODELAY, true);
        channel.config().setWriteBufferWaterMark(WRITE_BUFFER);
        if (plain) {
            channel.config().setRecvByteBufAllocator(readBuffers);
        }
    }

    /** Completes after the listener's last call. */
    Future<?> gone() {
        return gone;
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        if (channel.remoteAddress() instanceof InetSocketAddress remote) {
            peer = remote.getHostString() + ":" + remote.getPort();
        }
        smallWrites().writeBytes(Protocol.preamble());
        listener.opened(this);
        flush();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf bytes = (ByteBuf) message;
        try {
            if (failure != null) {
                return;
            }
            bytesInBurst = true;
            meters.add(NodeMetric.TOTAL_RECEIVED_BYTES, bytes.readableBytes());
            if (readBuffers.isPayload(bytes)) {
                decoder.filled(bytes.readableBytes());
            } else {
                for (ByteBuffer piece : bytes.nioBuffers()) {
                    decoder.feed(piece);
                }
            }
        } finally {
            bytes.release();
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        if (bytesInBurst && failure == null) {
            bytesInBurst = false;
            listener.burstEnded();
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (channel.isWritable()) {
            listener.writable();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable thrown) {
        if (failure == null) {
            failure = explain(thrown);
        }
        decoder.close();
        close();
    }

    private static Throwable explain(Throwable thrown) {
        Throwable cause = thrown instanceof DecoderException && thrown.getCause() != null ? thrown.getCause() : thrown;
        if (cause instanceof NotSslRecordException) {
            return new WireException(Fault.FOREIGN, "only one side uses TLS");
        }
        return cause instanceof SSLException
                ? new WireException(Fault.FOREIGN, "TLS failed (" + tlsReason(cause) + ")")
                : cause;
    }

    /** BoringSSL's engine gives the reason for refusing a certificate only as a cause. */
    private static @Nullable String tlsReason(Throwable failure) {
        return (failure.getCause() instanceof CertificateException refusal ? refusal : failure).getMessage();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        decoder.close();
        listener.closed(failure);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        if (smallWrites != null) {
            smallWrites.release();
            smallWrites = null;
        }
        gone.trySuccess(null);
    }

    @Override
    public void execute(Runnable task) {
        try {
            channel.eventLoop().execute(() -> {
                try {
                    task.run();
                } catch (RuntimeException | Error e) {
                    channel.pipeline().fireExceptionCaught(e);
                }
            });
        } catch (RejectedExecutionException e) {
            // The event loop has shut down, which closes its channels.
        }
    }

    @Override
    public void write(Frame frame) {
        try {
            Block payload = FrameEncoder.encode(frame, smallWrites());
            if (payload != null) {
                payload.parts().forEach(this::write);
            }
            if (smallWrites != null && smallWrites.readableBytes() >= SMALL_WRITES_BYTES) {
                queueSmallWrites();
            }
        } finally {
            if (frame instanceof Frame.Numbered numbered) {
                numbered.discard();
            }
        }
    }

    private void write(ArrowBuf part) {
        ByteBuffer bytes = part.nioBuffer(0, (int) part.capacity());
        if (bytes.remaining() < COPY_BELOW_BYTES) {
            smallWrites().writeBytes(bytes);
        } else {
            queueSmallWrites();
            meters.add(NodeMetric.TOTAL_SENT_BYTES, bytes.remaining());
            part.getReferenceManager().retain(); // The wrapper holds no reference of its own.
            channel.write(Unpooled.wrappedBuffer(bytes)).addListener(written -> part.close());
        }
    }

    private ByteBuf smallWrites() {
        if (smallWrites == null) {
            smallWrites = channel.alloc().ioBuffer(256);
        }
        return smallWrites;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the channel.
    private void queueSmallWrites() {
        ByteBuf bytes = smallWrites;
        if (bytes != null) {
            smallWrites = null;
            meters.add(NodeMetric.TOTAL_SENT_BYTES, bytes.readableBytes());
            channel.write(bytes);
        }
    }

    @Override
    public void flush() {
        queueSmallWrites();
        channel.flush();
    }

    @Override
    public boolean isWritable() {
        return channel.isWritable();
    }

    @Override
    public String peer() {
        return peer;
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // The listener is told of the close.
    public void close() {
        execute(() -> channel.close());
    }
}
