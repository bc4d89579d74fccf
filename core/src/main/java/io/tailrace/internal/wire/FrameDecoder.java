package io.tailrace.internal.wire;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.SharedRing;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Objects;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * Turns one connection's bytes into frames. Each length is checksummed and checked against its limit before anything is
 * allocated for it. Each of the blocks that share a frame on the wire is checked and delivered as it
 * arrives, so that a connection that keeps breaking still gets some through.
 * Confined to the connection's thread, and not to be fed again once it has thrown.
 *
 * <pre>preamble, then:  prefix | header | payload (blocks only, and not those in the ring)</pre>
 */
public final class FrameDecoder implements AutoCloseable {
    private static final int SMALL_HEADER_BYTES = 1024;

    /** Receives the decoded frames. */
    public interface Handler {
        /** Whether the peer may send large headers and payloads yet. */
        boolean isAuthenticated();

        /** A buffer for a block, which the decoder then owns; or null to skip it and see a withdrawn message. */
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

    private record Announced(DataHeader header, int checksum) {}

    private final Handler handler;
    private final boolean checksumsPayloads;
    private final ByteBuffer small = ByteBuffer.allocate(SMALL_HEADER_BYTES).limit(Protocol.PREAMBLE_BYTES);
    private final byte[] overrun = new byte[SMALL_HEADER_BYTES];
    private final ArrayDeque<Announced> announced = new ArrayDeque<>();

    private Part part = Part.PREAMBLE;
    private ByteBuffer target = small;
    private long ringBytes;
    private int version;
    private int payloadBytes;
    private int blockBytes;
    private int headerChecksum;
    private int bytesToSkip;
    private @Nullable ArrowBuf block;
    private @Nullable SharedRing ring;

    /** Payloads have no checksum under TLS, which has its own. */
    public FrameDecoder(Handler handler, boolean checksumsPayloads) {
        this.handler = handler;
        this.checksumsPayloads = checksumsPayloads;
    }

    /** From now on blocks may come through this ring, which the decoder then owns. */
    public void useRing(SharedRing shared) {
        ring = shared;
    }

    /** Consumes all the bytes, unless the handler closes the decoder first. */
    public void feed(ByteBuffer bytes) {
        while (bytes.hasRemaining() && part != Part.CLOSED) {
            if (bytesToSkip > 0) {
                skip(bytes);
            } else {
                int count = Math.min(target.remaining(), bytes.remaining());
                target.put(target.position(), bytes, bytes.position(), count);
                bytes.position(bytes.position() + count);
                advance(count);
            }
        }
    }

    private void skip(ByteBuffer bytes) {
        int count = Math.min(bytesToSkip, bytes.remaining());
        bytes.position(bytes.position() + count);
        bytesToSkip -= count;
        if (bytesToSkip == 0) {
            endBlock();
            nextBlock();
        }
    }

    /**
     * The unread rest of the current block, for a socket to read straight into; then call {@link #filled}. It takes in a
     * little of any room after the block, so that the same read can bring the next frame's header.
     */
    public @Nullable ByteBuffer unfilledPayload() {
        if (block == null) {
            return null;
        }
        int room = announced.size() > 1 ? 0 : (int) Math.min(overrun.length, block.capacity() - blockBytes);
        return block.nioBuffer(target.position(), target.remaining() + room);
    }

    /** How much has come through the ring since the last call. */
    public long takeRingBytes() {
        long bytes = ringBytes;
        ringBytes = 0;
        return bytes;
    }

    /** Whether more blocks of the current frame are still to come. */
    public boolean isAmongBlocks() {
        return !announced.isEmpty();
    }

    /** The protocol version that both sides speak, or 0 before the peer's preamble. */
    public int version() {
        return version;
    }

    /** The size of the latest block that came with its frame. */
    public int blockBytes() {
        return blockBytes;
    }

    /** So many bytes have been read into {@link #unfilledPayload}. */
    public void filled(int count) {
        int beyond = Math.max(0, count - target.remaining());
        if (beyond > 0) {
            Objects.requireNonNull(block).getBytes(blockBytes, overrun, 0, beyond);
        }
        advance(count - beyond);
        feed(ByteBuffer.wrap(overrun, 0, beyond));
    }

    private void advance(int count) {
        target.position(target.position() + count);
        if (!target.hasRemaining()) {
            target.flip();
            switch (part) {
                case PREAMBLE -> {
                    version = Protocol.agreeOnVersion(small);
                    expect(Part.PREFIX, Protocol.PREFIX_BYTES);
                }
                case PREFIX -> prefix();
                case HEADER -> header();
                case PAYLOAD -> {
                    if (checksumsPayloads) {
                        verify(Protocol.checksum(target), announced.element().checksum());
                    }
                    endBlock();
                    nextBlock();
                }
                case CLOSED -> {}
            }
        }
    }

    private void prefix() {
        verify(Protocol.checksum(small.slice(0, 12)), small.getInt(12));
        int headerBytes = small.getInt(0);
        payloadBytes = small.getInt(4);
        headerChecksum = small.getInt(8);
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
        verify(Protocol.checksum(target.duplicate()), headerChecksum);
        byte type = target.get(0);
        if (payloadBytes == 0) {
            Frame frame = new FrameHeaderReader(target).frame();
            expect(Part.PREFIX, Protocol.PREFIX_BYTES);
            handler.frame(frame);
        } else if (type == Protocol.BLOCKS) {
            readBlockHeaders();
            nextBlock();
        } else if (type == Protocol.RING_BLOCKS && ring != null && payloadBytes <= ring.capacity()) {
            readBlockHeaders();
            ringBytes += payloadBytes;
            copyFrom(ring);
        } else {
            throw FrameHeaderReader.malformed();
        }
    }

    private void readBlockHeaders() {
        long unclaimedBytes = payloadBytes;
        for (int at = 1; at < target.limit(); ) {
            int start = at + 12;
            if (start >= target.limit() || announced.size() == Protocol.MAX_BLOCKS_PER_FRAME) {
                throw FrameHeaderReader.malformed();
            }
            int bytes = target.getInt(at);
            int length = target.getInt(at + 8);
            if (bytes < 1 || length < 1 || length > target.limit() - start || target.get(start) != Protocol.DATA) {
                throw FrameHeaderReader.malformed();
            }
            DataHeader header = new FrameHeaderReader(target.slice(start, length)).data(bytes);
            announced.add(new Announced(header, target.getInt(at + 4)));
            unclaimedBytes -= bytes;
            at = start + length;
        }
        if (unclaimedBytes != 0) {
            throw FrameHeaderReader.malformed();
        }
    }

    private void copyFrom(SharedRing shared) {
        while (!announced.isEmpty()) {
            DataHeader header = announced.element().header();
            block = handler.allocate(header);
            if (block == null) {
                shared.skip(header.bytes());
            } else {
                shared.read(block, header.bytes());
            }
            endBlock();
        }
        nextBlock();
    }

    private void nextBlock() {
        if (announced.isEmpty()) {
            if (part != Part.CLOSED) {
                expect(Part.PREFIX, Protocol.PREFIX_BYTES);
            }
            return;
        }
        DataHeader header = announced.element().header();
        part = Part.PAYLOAD;
        blockBytes = header.bytes();
        block = handler.allocate(header);
        if (block == null) {
            bytesToSkip = blockBytes;
        } else {
            target = block.nioBuffer(0, blockBytes);
        }
    }

    private void endBlock() {
        DataHeader data = announced.remove().header();
        MessageEnvelope envelope = null;
        if (block != null) {
            Block read = Block.of(data.rows(), block, data.bytes(), data.rawBytes());
            envelope = new MessageEnvelope(data.query(), data.from(), new Message.Data(data.label(), read));
            block = null;
        }
        handler.frame(new Frame.Numbered(data.sequence(), envelope));
    }

    private void expect(Part next, int bytes) {
        part = next;
        target = bytes <= SMALL_HEADER_BYTES ? small.clear().limit(bytes) : ByteBuffer.allocate(bytes);
    }

    private static void verify(int found, int expected) {
        if (found != expected) {
            throw WireException.damaged("a frame from it failed its checksum");
        }
    }

    /** Frees a block that was only partly read, and the ring. */
    @Override
    public void close() {
        expect(Part.CLOSED, SMALL_HEADER_BYTES);
        announced.clear();
        if (block != null) {
            block.close();
            block = null;
        }
        if (ring != null) {
            ring.close();
            ring = null;
        }
    }
}
