package io.tailrace.internal.transport.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.FrameWriter;
import io.tailrace.internal.wire.Protocol;
import io.tailrace.internal.wire.WireException;

/**
 * Precedes the TLS handler, and tells a node that connects without TLS why it is rejected. TLS alone would just close,
 * which the dialler cannot tell from a port that is not ready yet.
 */
final class PlaintextRejector extends ChannelInboundHandlerAdapter {
    private static final String REASON = "only one side uses TLS";

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // The connection closes whether or not the write succeeds.
    public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf bytes = (ByteBuf) message;
        byte[] preamble = Protocol.preamble();
        if (bytes.isReadable() && bytes.getByte(bytes.readerIndex()) == preamble[0]) {
            bytes.release();
            ByteBuf reply = context.alloc().ioBuffer().writeBytes(preamble);
            FrameWriter.writeAlone(new Frame.Reject(REASON), reply);
            context.writeAndFlush(reply);
            context.fireExceptionCaught(new WireException(WireException.Fault.INCOMPATIBLE, REASON));
        } else {
            context.fireChannelRead(bytes);
            context.pipeline().remove(this);
        }
    }
}
