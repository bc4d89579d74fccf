package io.tailrace.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.tailrace.internal.wire.DataHeader;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.FrameDecoder;
import io.tailrace.internal.wire.FrameWriter;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.MessageEnvelope;
import io.tailrace.internal.wire.Protocol;
import io.tailrace.spec.Address;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;

/** A socket to a test's own node, on which the test says whatever it likes. */
public final class RawPeer implements AutoCloseable {
    private final Socket socket;
    private long sequence;

    public RawPeer(Address node) throws IOException {
        socket = new Socket(InetAddress.getLoopbackAddress(), node.port());
        socket.setSoTimeout(60_000);
    }

    /** Completes the handshake with a node that has no secret. */
    public RawPeer greeted() throws IOException {
        greet(Protocol.preamble());
        return this;
    }

    /** The same with any preamble. Returns the version that the node's own preamble leads to. */
    public int greet(byte[] preamble) throws IOException {
        write(preamble);
        write(new Frame.Hello(socket.getLocalPort(), 1, false, new Digest(0, 0)));
        write(new Frame.Proof(ByteBuffer.allocate(0)));
        List<Frame> replies = new ArrayList<>();
        try (FrameDecoder decoder = new FrameDecoder(
                new FrameDecoder.Handler() {
                    @Override
                    public boolean isAuthenticated() {
                        return false;
                    }

                    @Override
                    public ArrowBuf allocate(DataHeader header) {
                        return null;
                    }

                    @Override
                    public void frame(Frame frame) {
                        replies.add(frame);
                    }
                },
                true)) {
            while (replies.stream().noneMatch(Frame.Welcome.class::isInstance)) {
                int next = socket.getInputStream().read();
                assertThat(next).as("the node's reply after %s", replies).isNotNegative();
                decoder.feed(ByteBuffer.wrap(new byte[] {(byte) next}));
            }
            return decoder.version();
        }
    }

    /** Takes ownership of the message. */
    public void send(String query, int rank, Message message) throws IOException {
        write(new Frame.Numbered(++sequence, new MessageEnvelope(Digest.of(query), rank, message)));
    }

    private void write(Frame frame) throws IOException {
        write(bytesOf(frame));
    }

    /** Takes ownership of the frames. Blocks that follow each other share a frame on the wire. */
    public static byte[] bytesOf(Frame... frames) {
        ByteBuf out = Unpooled.buffer(128);
        FrameWriter.Output output = new FrameWriter.Output() {
            @Override
            public ByteBuf tail() {
                return out;
            }

            @Override
            public void append(ArrowBuf part) {
                out.writeBytes(part.nioBuffer(0, (int) part.capacity()));
            }
        };
        try (FrameWriter writer = new FrameWriter(output, true)) {
            Arrays.stream(frames).forEach(writer::write);
            writer.endFrame();
        }
        return ByteBufUtil.getBytes(out);
    }

    public void write(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
    }

    /** Waits for the node to hang up, and returns what it said. */
    public byte[] readToEnd() throws IOException {
        ByteArrayOutputStream said = new ByteArrayOutputStream();
        try {
            socket.getInputStream().transferTo(said);
        } catch (SocketException e) {
            // A node that hangs up with bytes unread resets the connection.
        }
        return said.toByteArray();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
