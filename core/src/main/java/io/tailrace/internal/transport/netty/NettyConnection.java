package io.tailrace.internal.transport.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.ssl.NotSslRecordException;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.ImmediateEventExecutor;
import io.netty.util.concurrent.Promise;
import io.tailrace.internal.block.SharedRing;
import io.tailrace.internal.meter.NodeMeters;
import io.tailrace.internal.transport.Connection;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.FrameDecoder;
import io.tailrace.internal.wire.WireException;
import io.tailrace.internal.wire.WireException.Fault;
import io.tailrace.profile.NodeMetric;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.security.cert.CertificateException;
import java.util.Optional;
import java.util.concurrent.RejectedExecutionException;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** A {@link Connection} over one Netty channel. All state but the writer's belongs to the channel's event loop. */
final class NettyConnection extends ChannelInboundHandlerAdapter implements Connection {
    private static final int MAX_TLS_READ_BYTES = 256 << 10;

    private final Channel channel;
    private final Listener listener;
    private final NodeMeters meters;
    private final FrameDecoder decoder;
    private final ConnectionWriter writer;
    private final ReadBufferAllocator readBuffers;
    private final Promise<@Nullable Void> gone = ImmediateEventExecutor.INSTANCE.newPromise();

    private @Nullable Throwable failure;
    private String peer = "an unknown address";
    private boolean bytesInBurst;

    NettyConnection(Channel channel, Listener listener, boolean plain, NodeMeters meters) {
        this.channel = channel;
        this.listener = listener;
        this.meters = meters;
        decoder = new FrameDecoder(listener, plain);
        writer = new ConnectionWriter(channel, plain, this::execute, listener::writable, meters);
        readBuffers = new ReadBufferAllocator(decoder);
        channel.config().setOption(ChannelOption.TCP_NODELAY, true);
        channel.config()
                .setRecvByteBufAllocator(
                        plain ? readBuffers : new AdaptiveRecvByteBufAllocator(512, 2048, MAX_TLS_READ_BYTES));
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
        writer.writePreamble();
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
            meters.add(NodeMetric.TOTAL_RECEIVED_BYTES, decoder.takeRingBytes());
            listener.burstEnded(decoder.isAmongBlocks());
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
        writer.close();
        listener.closed(failure);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        writer.close();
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
    public void executeWrite(Runnable task) {
        writer.execute(task);
    }

    @Override
    public void write(Frame frame) {
        writer.write(frame);
    }

    @Override
    public void flush() {
        writer.flush();
    }

    @Override
    public boolean isWritable() {
        return writer.isWritable();
    }

    @Override
    public Optional<SameHost> sameHost() {
        if (channel.localAddress() instanceof InetSocketAddress local
                && channel.remoteAddress() instanceof InetSocketAddress remote
                && (remote.getAddress().isLoopbackAddress()
                        || remote.getAddress().equals(local.getAddress()))) {
            return Optional.of(new RingUser((channel.parent() == null ? local : remote).getPort()));
        }
        return Optional.empty();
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

    private final class RingUser implements SameHost {
        private final int diallerPort;

        RingUser(int diallerPort) {
            this.diallerPort = diallerPort;
        }

        @Override
        public int diallerPort() {
            return diallerPort;
        }

        @Override
        public void writeBlocksTo(SharedRing ring) {
            writer.useRing(ring);
        }

        @Override
        public void readBlocksFrom(SharedRing ring) {
            decoder.useRing(ring);
        }

        @Override
        public void acknowledged(long sequence) {
            writer.acknowledged(sequence);
        }
    }
}
