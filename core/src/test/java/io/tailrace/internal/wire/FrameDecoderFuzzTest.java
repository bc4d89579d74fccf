package io.tailrace.internal.wire;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.SharedRing;
import io.tailrace.profile.Statistics;
import io.tailrace.testing.RawPeer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.params.provider.MethodSource;

/** Any bytes give frames that encode and decode to themselves, or a {@link WireException}, and never a leak. */
class FrameDecoderFuzzTest {
    private static final int MOST_ACCEPTED_BYTES = 4096;

    /** A frame of every type, whole and with a byte changed, in the form that the test takes. */
    static Stream<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>();
        Random random = new Random(1);
        try (BufferAllocator allocator = new RootAllocator()) {
            List<byte[]> encoded = new ArrayList<>();
            frames(allocator).forEach(frame -> encoded.add(RawPeer.bytesOf(frame)));
            encoded.add(RawPeer.bytesOf(block(allocator, 1, 64), block(allocator, 2, 5000), block(allocator, 3, 8)));
            for (byte[] bytes : encoded) {
                byte[] whole = ByteBuffer.allocate(1 + bytes.length)
                        .put((byte) 3)
                        .put(bytes)
                        .array();
                seeds.add(whole);
                for (int change = 0; change < 10; change++) {
                    byte[] changed = whole.clone();
                    changed[random.nextInt(whole.length)] = (byte) random.nextInt();
                    seeds.add(changed);
                }
            }
        }
        return seeds.stream();
    }

    private static Frame block(BufferAllocator allocator, long sequence, int bytes) {
        ArrowBuf payload = allocator.buffer(bytes);
        payload.setZero(0, bytes);
        Message.Label label = new Message.Label(new StreamId(3, 4, 5), 1, 256, false, false, Statistics.NONE);
        Message data = new Message.Data(label, Block.of(2, payload, bytes, bytes));
        return new Frame.Numbered(sequence, new MessageEnvelope(new Digest(1, 2), 2, data));
    }

    private static List<Frame> frames(BufferAllocator allocator) {
        Digest digest = new Digest(1, 2);
        StreamId stream = new StreamId(3, 4, 5);
        Statistics statistics = new Statistics(1, 2, 3, 4, 5);
        ByteBuffer bytes = ByteBuffer.wrap(new byte[] {1, 2, 3});
        ArrowBuf payload = allocator.buffer(64);
        payload.setZero(0, 64);
        Stream<Message> messages = Stream.of(
                new Message.Join(digest, true),
                new Message.Done(),
                new Message.Fail(Kind.STALLED, "why"),
                new Message.Fail(Kind.FAILED, "why", 1, List.of("a", "b"), "code", bytes),
                new Message.Relay(1, new Message.Done(List.of(2), List.of(stream))),
                new Message.SenderCount(1, 2),
                new Message.Introduce(3),
                new Message.Release(stream, 4),
                new Message.Progress(),
                new Message.AllGather("name", bytes),
                new Message.Open(stream, digest),
                new Message.Demand(stream, 6, 7),
                new Message.Data(
                        new Message.Label(stream, 1, 256, false, true, statistics), Block.of(2, payload, 64, 80)),
                new Message.End(stream, 8, statistics),
                new Message.Credit(stream, 9, 10, 11),
                new Message.StopLane(stream, 12),
                new Message.Stop(stream, 13),
                new Message.Mismatch(stream, List.of("one", "two")));
        return Stream.concat(
                        messages.map(message -> new Frame.Numbered(1, new MessageEnvelope(digest, 2, message))),
                        Stream.<Frame>of(
                                new Frame.Hello(1, 2, true, digest),
                                new Frame.Challenge(1, digest),
                                new Frame.Proof(bytes),
                                new Frame.Welcome(bytes, 3),
                                new Frame.RingOffer(1, new SharedRing.Handle(2, 3, new UUID(4, 5), 6)),
                                new Frame.RingReply(true),
                                new Frame.Reject("no"),
                                new Frame.Bye("gone"),
                                new Frame.Ping(),
                                new Frame.Ack(4),
                                new Frame.Numbered(5, null)))
                .toList();
    }

    /** The first byte says whether to mend the checksums, whether the peer is known, and how the bytes are cut up. */
    @MethodSource("seeds")
    @FuzzTest(maxDuration = "10m")
    void anyBytesGiveFramesOrAClearRefusal(byte[] input) {
        if (input.length == 0) {
            return;
        }
        ByteBuffer stream = ByteBuffer.wrap(Arrays.copyOfRange(input, 1, input.length));
        if ((input[0] & 1) != 0) {
            mendChecksums(stream);
        }
        try (BufferAllocator allocator = new RootAllocator()) {
            int piece = 1 + (input[0] >> 2 & 63) * 3;
            for (byte[] frame : decode(stream, piece, (input[0] & 2) != 0, (input[0] & 1) == 0, allocator)) {
                assertThat(decode(ByteBuffer.wrap(frame), frame.length, true, true, allocator))
                        .containsExactly(frame);
            }
        }
    }

    /** Returns the frames that came before any fault, each encoded again. */
    private static List<byte[]> decode(
            ByteBuffer stream, int piece, boolean known, boolean checksumsBlocks, BufferAllocator allocator) {
        List<byte[]> frames = new ArrayList<>();
        FrameDecoder.Handler handler = new FrameDecoder.Handler() {
            @Override
            public boolean isAuthenticated() {
                return known;
            }

            @Override
            public ArrowBuf allocate(DataHeader header) {
                assertThat(known).as("a stranger may send a payload").isTrue();
                return header.bytes() > MOST_ACCEPTED_BYTES ? null : allocator.buffer(header.bytes());
            }

            @Override
            public void frame(Frame frame) {
                frames.add(RawPeer.bytesOf(frame));
            }
        };
        try (FrameDecoder decoder = new FrameDecoder(handler, checksumsBlocks)) {
            decoder.feed(ByteBuffer.wrap(Protocol.preamble()));
            for (int at = 0; at < stream.limit(); at += piece) {
                decoder.feed(stream.slice(at, Math.min(piece, stream.limit() - at)));
            }
        } catch (WireException e) {
            assertThat(e.getMessage()).isNotBlank();
        }
        return frames;
    }

    /** A fuzzer would never guess them, and a hostile peer simply computes them. Those of blocks are not checked then. */
    private static void mendChecksums(ByteBuffer stream) {
        for (int at = 0; at + Protocol.PREFIX_BYTES <= stream.limit(); ) {
            int header = at + Protocol.PREFIX_BYTES;
            int headerBytes = Math.max(0, Math.min(stream.getInt(at), stream.limit() - header));
            int payloadBytes = Math.max(0, Math.min(stream.getInt(at + 4), stream.limit() - header - headerBytes));
            stream.putInt(at + 8, Protocol.checksum(stream.slice(header, headerBytes)));
            stream.putInt(at + 12, Protocol.checksum(stream.slice(at, 12)));
            at = header + headerBytes + payloadBytes;
        }
    }
}
