package io.tailrace.internal.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.block.SharedRing;
import io.tailrace.profile.Statistics;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.function.Supplier;

/** Parses one checksummed header. Counts, indexes and positions that it returns are never negative. */
final class FrameHeaderReader {
    private final ByteBuffer in;

    FrameHeaderReader(ByteBuffer in) {
        this.in = in;
    }

    /** Reads a DATA header. */
    DataHeader data(int payloadBytes) {
        try {
            in.position(1);
            long sequence = position();
            Digest query = digest();
            int from = count();
            Message.Label label = new Message.Label(stream(), count(), count(), flag(), flag(), statistics());
            return whole(new DataHeader(sequence, query, from, label, count(), payloadBytes, count()));
        } catch (BufferUnderflowException e) {
            throw malformed();
        }
    }

    /** Reads a frame that has no payload. */
    Frame frame() {
        try {
            return whole(frame(in.get()));
        } catch (BufferUnderflowException e) {
            throw malformed();
        }
    }

    private Frame frame(byte type) {
        return switch (type) {
            case Protocol.HELLO -> new Frame.Hello(in.getLong(), in.getLong(), flag(), digest());
            case Protocol.CHALLENGE -> new Frame.Challenge(in.getLong(), digest());
            case Protocol.PROOF -> new Frame.Proof(ByteBuffer.wrap(bytes()));
            case Protocol.WELCOME -> new Frame.Welcome(ByteBuffer.wrap(bytes()), position());
            case Protocol.REJECT -> new Frame.Reject(text());
            case Protocol.BYE -> new Frame.Bye(text());
            case Protocol.RING_OFFER ->
                new Frame.RingOffer(
                        count(),
                        new SharedRing.Handle(count(), count(), new UUID(in.getLong(), in.getLong()), count()));
            case Protocol.RING_REPLY -> new Frame.RingReply(flag());
            case Protocol.PING -> new Frame.Ping();
            case Protocol.ACK -> new Frame.Ack(position());
            case Protocol.WITHDRAWN -> new Frame.Numbered(position(), null);
            default -> new Frame.Numbered(position(), new MessageEnvelope(digest(), count(), message(type)));
        };
    }

    private Message message(byte type) {
        return switch (type) {
            case Protocol.JOIN -> new Message.Join(digest(), flag());
            case Protocol.DONE -> new Message.Done(list(this::count), list(this::stream));
            case Protocol.FAIL ->
                new Message.Fail(kind(text()), text(), count(), lines(), text(), ByteBuffer.wrap(bytes()));
            case Protocol.SENDER_COUNT -> new Message.SenderCount(in.getLong(), count());
            case Protocol.INTRODUCE -> new Message.Introduce(count());
            case Protocol.RELAY -> new Message.Relay(count(), relayed(in.get()));
            case Protocol.RELEASE -> new Message.Release(stream(), count());
            case Protocol.PROGRESS -> new Message.Progress();
            case Protocol.GATHER -> new Message.AllGather(text(), ByteBuffer.wrap(bytes()));
            case Protocol.OPEN -> new Message.Open(stream(), digest());
            case Protocol.DEMAND -> new Message.Demand(stream(), position(), count());
            case Protocol.END -> new Message.End(stream(), position(), statistics());
            case Protocol.CREDIT -> new Message.Credit(stream(), position(), position(), count());
            case Protocol.STOP_LANE -> new Message.StopLane(stream(), count());
            case Protocol.STOP -> new Message.Stop(stream(), position());
            case Protocol.MISMATCH -> new Message.Mismatch(stream(), lines());
            default -> throw malformed();
        };
    }

    private Message relayed(byte type) {
        if (type != Protocol.DONE && type != Protocol.GATHER && type != Protocol.SENDER_COUNT) {
            throw malformed();
        }
        return message(type);
    }

    /** A kind that only a later release knows is a plain failure here. */
    private static Kind kind(String name) {
        return Arrays.stream(Kind.values())
                .filter(kind -> kind.name().equals(name))
                .findFirst()
                .orElse(Kind.FAILED);
    }

    private List<String> lines() {
        return list(this::text, ExchangeFingerprint.MAX_LINES);
    }

    private <T> List<T> list(Supplier<T> item) {
        return list(item, in.remaining());
    }

    private <T> List<T> list(Supplier<T> item, int most) {
        int count = count();
        if (count > most) {
            throw malformed();
        }
        List<T> items = new ArrayList<>();
        while (items.size() < count) {
            items.add(item.get());
        }
        return items;
    }

    private Statistics statistics() {
        return flag()
                ? new Statistics(in.getLong(), in.getLong(), in.getLong(), in.getLong(), in.getLong())
                : Statistics.NONE;
    }

    private StreamId stream() {
        return new StreamId(in.getLong(), count(), count());
    }

    private Digest digest() {
        return new Digest(in.getLong(), in.getLong());
    }

    private String text() {
        return new String(bytes(), UTF_8);
    }

    private byte[] bytes() {
        int length = count();
        if (length > in.remaining()) {
            throw malformed();
        }
        byte[] bytes = new byte[length];
        in.get(bytes);
        return bytes;
    }

    private boolean flag() {
        return in.get() != 0;
    }

    private int count() {
        return (int) natural(in.getInt());
    }

    private long position() {
        return natural(in.getLong());
    }

    private static long natural(long value) {
        if (value < 0) {
            throw malformed();
        }
        return value;
    }

    private <T> T whole(T parsed) {
        if (in.hasRemaining()) {
            throw malformed();
        }
        return parsed;
    }

    static WireException malformed() {
        return WireException.damaged("it sent a malformed frame");
    }
}
