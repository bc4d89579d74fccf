package io.tailrace.internal.wire;

import io.tailrace.internal.block.Block;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * Turns one connection's bytes into frames. Each length is checksummed and checked against its limit before anything is
 * allocated for it. Confined to the connection's thread, and not to be fed again once it has thrown.
 *
 * <pre>preamble, then:  prefix | header | payload (data frames only)</pre>
 */
public final class FrameDecoder implements AutoCloseable {
    private static final int SMALL_HEADER_BYTES = 256;

    /** Receives the decoded frames. */
    public interface Handler {
        /** Whether the peer may send large headers and payloads yet. */
        boolean isAuthenticated();

        /** A buffer for the payload, which the decoder then owns; or null to skip it and see a withdrawn message. */
        @Nullable
        ArrowBuf allocate(DataHeader header);

        /** Takes ownership of the frame. */
        void frame(Frame frame);
    }

    private enum Part {
        PREAMBLE,
        PREFIX,
        HEADER,
        PAYLOAD,
        CLOSED
    }

    private final Handler handler;
    private final ByteBuffer small = ByteBuffer.allocate(SMALL_HEADER_BYTES).limit(Protocol.PREAMBLE_BYTES);

    private final byte[] overrun = new byte[SMALL_HEADER_BYTES];
    private Part part = Part.PREAMBLE;
    private ByteBuffer target = small;
    private int version;
    private int payloadBytes;
    private int headerChecksum;
    private int payloadChecksum;
    private int bytesToSkip;
    private @Nullable DataHeader header;
    private @Nullable ArrowBuf payload;

    public FrameDecoder(Handler handler) {
        this.handler = handler;
    }

    /** Consumes all the bytes, unless the handler closes the decoder first. */
    public void feed(ByteBuffer bytes) {
        while (bytes.hasRemaining() && part != Part.CLOSED) {
            if (bytesToSkip > 0) {
                int skipped = Math.min(bytesToSkip, bytes.remaining());
                bytes.position(bytes.position() + skipped);
                bytesToSkip -= skipped;
                continue;
            }
            int count = Math.min(target.remaining(), bytes.remaining());
            target.put(target.position(), bytes, bytes.position(), count);
            bytes.position(bytes.position() + count);
            advance(count);
        }
    }

    /**
     * The unread rest of the current payload, for a socket to read straight into; then call {@link #filled}. It takes in
     * a little of any room after the payload, so that the same read can bring the next frame's header.
     */
    public @Nullable ByteBuffer unfilledPayload() {
        if (payload == null) {
            return null;
        }
        int room = (int) Math.min(overrun.length, payload.capacity() - payloadBytes);
        return payload.nioBuffer(target.position(), target.remaining() + room);
    }

    /** The protocol version that both sides speak, or 0 before the peer's preamble. */
    public int version() {
        return version;
    }

    /** The size of the latest payload. */
    public int payloadBytes() {
        return payloadBytes;
    }

    /** So many bytes have been read into {@link #unfilledPayload}. */
    public void filled(int count) {
        int beyond = Math.max(0, count - target.remaining());
        if (beyond > 0) {
            Objects.requireNonNull(payload).getBytes(payloadBytes, overrun, 0, beyond);
        }
        advance(count - beyond);
        feed(ByteBuffer.wrap(overrun, 0, beyond));
    }

    private void advance(int count) {
        target.position(target.position() + count);
        if (!target.hasRemaining()) {
            target.flip();
            switch (part) {
                case PREAMBLE -> preamble();
                case PREFIX -> prefix();
                case HEADER -> header();
                case PAYLOAD -> payload();
                case CLOSED -> {}
            }
        }
    }

    private void preamble() {
        version = Protocol.agreeOnVersion(small);
        expect(Part.PREFIX, Protocol.PREFIX_BYTES);
    }

    private void prefix() {
        verify(small.slice(0, 16), small.getInt(16));
        int headerBytes = small.getInt(0);
        payloadBytes = small.getInt(4);
        headerChecksum = small.getInt(8);
        payloadChecksum = small.getInt(12);
        boolean known = handler.isAuthenticated();
        if (headerBytes < 1
                || headerBytes > (known ? Protocol.MAX_HEADER_BYTES : Protocol.MAX_HANDSHAKE_HEADER_BYTES)
                || payloadBytes < 0
                || payloadBytes > (known ? Protocol.MAX_PAYLOAD_BYTES : 0)) {
            throw WireException.damaged("it sent a frame beyond the size limit");
        }
        expect(Part.HEADER, headerBytes);
    }

    private void header() {
        verify(target.duplicate(), headerChecksum);
        FrameHeaderReader reader = new FrameHeaderReader(target);
        if (reader.hasPayload() != (payloadBytes > 0)) {
            throw FrameHeaderReader.malformed();
        }
        if (payloadBytes == 0) {
            deliver(reader.frame());
            return;
        }
        header = reader.data(payloadBytes);
        payload = handler.allocate(header);
        if (payload == null) {
            bytesToSkip = payloadBytes;
            deliver(new Frame.Numbered(header.sequence(), null));
        } else {
            part = Part.PAYLOAD;
            target = payload.nioBuffer(0, payloadBytes);
        }
    }

    private void payload() {
        verify(target, payloadChecksum);
        DataHeader data = Objects.requireNonNull(header);
        Block block = Block.of(data.rows(), Objects.requireNonNull(payload), data.bytes(), data.rawBytes());
        payload = null;
        Message message = new Message.Data(data.label(), block);
        deliver(new Frame.Numbered(data.sequence(), new MessageEnvelope(data.query(), data.from(), message)));
    }

    private void deliver(Frame frame) {
        expect(Part.PREFIX, Protocol.PREFIX_BYTES);
        handler.frame(frame);
    }

    private void expect(Part next, int bytes) {
        part = next;
        target = bytes <= SMALL_HEADER_BYTES ? small.clear().limit(bytes) : ByteBuffer.allocate(bytes);
    }

    private static void verify(ByteBuffer bytes, int checksum) {
        if (Protocol.checksum(bytes) != checksum) {
            throw WireException.damaged("a frame from it failed its checksum");
        }
    }

    /** Frees a payload that was only partly read. */
    @Override
    public void close() {
        expect(Part.CLOSED, SMALL_HEADER_BYTES);
        if (payload != null) {
            payload.close();
            payload = null;
        }
    }
}
