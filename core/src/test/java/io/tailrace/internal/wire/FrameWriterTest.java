package io.tailrace.internal.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.SharedRing;
import io.tailrace.profile.Statistics;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Blocks from a writer to a decoder. A block's bytes follow from its number, and are checked as it is delivered. */
class FrameWriterTest implements FrameWriter.Output, FrameDecoder.Handler {
    private final BufferAllocator allocator = new RootAllocator();
    private final ByteBuf wire = Unpooled.buffer().writeBytes(Protocol.preamble());
    private final List<String> delivered = new ArrayList<>();
    private FrameWriter writer = new FrameWriter(this, true);
    private FrameDecoder decoder = new FrameDecoder(this, true);
    private long unwanted;

    @AfterEach
    void nothingLeaks() {
        writer.close();
        decoder.close();
        allocator.close();
    }

    @Override
    public ByteBuf tail() {
        return wire;
    }

    @Override
    public void append(ArrowBuf part) {
        wire.writeBytes(part.nioBuffer(0, (int) part.capacity()));
    }

    @Override
    public boolean isAuthenticated() {
        return true;
    }

    @Override
    public ArrowBuf allocate(DataHeader header) {
        return header.sequence() == unwanted ? null : allocator.buffer(header.bytes());
    }

    @Override
    public void frame(Frame frame) {
        Frame.Numbered numbered = (Frame.Numbered) frame;
        try (Block block = numbered.block()) {
            if (block != null) {
                assertThat(block.parts().get(0).nioBuffer(0, block.bytes()))
                        .isEqualTo(ByteBuffer.wrap(contents(numbered.sequence(), block.bytes())));
            }
            delivered.add(numbered.sequence() + (block == null ? " withdrawn" : ""));
        }
    }

    private static byte[] contents(long sequence, int bytes) {
        byte[] contents = new byte[bytes];
        new Random(sequence).nextBytes(contents);
        return contents;
    }

    private void write(long sequence, int bytes) {
        ArrowBuf buffer = allocator.buffer(bytes);
        buffer.setBytes(0, contents(sequence, bytes));
        Message.Label label = new Message.Label(new StreamId(1, 2, 3), 0, bytes, false, false, Statistics.NONE);
        Message data = new Message.Data(label, Block.of(1, buffer, bytes, bytes));
        writer.write(new Frame.Numbered(sequence, new MessageEnvelope(new Digest(4, 5), 6, data)));
    }

    /** Ends the frame, and feeds the decoder all but the last bytes. */
    private void transmit(int heldBackBytes) {
        writer.endFrame();
        decoder.feed(wire.readSlice(wire.readableBytes() - heldBackBytes).nioBuffer());
    }

    @Test
    void blocksThatShareAFrameAreDeliveredAsTheyArriveEvenIfOneIsUnwanted() {
        unwanted = 2;
        write(1, 100);
        write(2, 3000);
        write(3, 50);

        transmit(1);
        assertThat(delivered).containsExactly("1", "2 withdrawn");
        assertThat(wire.getInt(Protocol.PREAMBLE_BYTES + 4))
                .as("the first frame's payload")
                .isEqualTo(3150);
        transmit(0);

        assertThat(delivered).containsExactly("1", "2 withdrawn", "3");
    }

    @Test
    void moreBlocksThanAFrameHoldsAllArrive() {
        for (int sequence = 1; sequence <= 3 * Protocol.MAX_BLOCKS_PER_FRAME; sequence++) {
            write(sequence, 8);
        }

        transmit(0);

        assertThat(delivered).hasSize(3 * Protocol.MAX_BLOCKS_PER_FRAME);
    }

    @Test
    void aFlippedBitStopsItsBlockButNotThoseBeforeIt() {
        write(1, 100);
        write(2, 100);
        writer.endFrame();
        wire.setByte(wire.writerIndex() - 1, wire.getByte(wire.writerIndex() - 1) ^ 4);

        assertThatThrownBy(() -> transmit(0)).hasMessageContaining("failed its checksum");
        assertThat(delivered).containsExactly("1");
    }

    @Test
    void underTlsAPayloadHasNoChecksum() {
        writer = new FrameWriter(this, false);
        decoder = new FrameDecoder(this, false);
        write(1, 100);

        transmit(0);

        assertThat(delivered).containsExactly("1");
        assertThat(wire.getInt(Protocol.PREAMBLE_BYTES + Protocol.PREFIX_BYTES + 5))
                .isZero();
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aBlockWaitsForRoomInTheRingAndThenWrapsAroundItsEnd() throws IOException {
        SharedRing ring = SharedRing.create(4096, () -> {});
        writer.useRing(ring);
        decoder.useRing(SharedRing.open(ring.handle(), () -> {}));
        unwanted = 1;
        write(1, 1500);
        write(2, 1500);
        write(3, 3000);
        transmit(0);
        assertThat(delivered).containsExactly("1 withdrawn", "2");

        writer.acknowledged(1);
        assertThat(writer.isBlocked()).isTrue();
        writer.acknowledged(2);
        write(4, 5000);
        write(5, 1000);
        transmit(0);

        assertThat(delivered).containsExactly("1 withdrawn", "2", "3", "4", "5");
        assertThat(writer.ringBytes()).isEqualTo(7000);
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void blocksInARingThatWasNeverAcceptedAreRefused() throws IOException {
        writer.useRing(SharedRing.create(4096, () -> {}));
        write(1, 100);

        assertThatThrownBy(() -> transmit(0)).hasMessageContaining("malformed");
    }
}
