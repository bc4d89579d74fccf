package io.tailrace.internal.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.tailrace.internal.block.SharedRing;
import io.tailrace.profile.Statistics;
import java.nio.ByteBuffer;
import java.util.List;

/** Writes the header of one frame or block. */
final class FrameEncoder {
    private final ByteBuf out;

    private FrameEncoder(ByteBuf out) {
        this.out = out;
    }

    static void header(Frame frame, ByteBuf out) {
        new FrameEncoder(out).frame(frame);
    }

    private void frame(Frame frame) {
        if (frame instanceof Frame.Numbered numbered) {
            numbered(numbered);
        } else if (frame instanceof Frame.Ack ack) {
            out.writeByte(Protocol.ACK).writeLong(ack.delivered());
        } else if (frame instanceof Frame.Ping) {
            out.writeByte(Protocol.PING);
        } else if (frame instanceof Frame.Hello hello) {
            out.writeByte(Protocol.HELLO).writeLong(hello.incarnation()).writeLong(hello.link());
            out.writeBoolean(hello.resuming());
            digest(hello.nonce());
        } else if (frame instanceof Frame.Challenge challenge) {
            out.writeByte(Protocol.CHALLENGE).writeLong(challenge.incarnation());
            digest(challenge.nonce());
        } else if (frame instanceof Frame.Proof proof) {
            out.writeByte(Protocol.PROOF);
            bytes(proof.mac());
        } else if (frame instanceof Frame.Welcome welcome) {
            out.writeByte(Protocol.WELCOME);
            bytes(welcome.mac());
            out.writeLong(welcome.delivered());
        } else if (frame instanceof Frame.RingOffer offer) {
            SharedRing.Handle ring = offer.ring();
            out.writeByte(Protocol.RING_OFFER).writeInt(offer.port());
            out.writeInt(ring.process()).writeInt(ring.descriptor());
            out.writeLong(ring.token().getMostSignificantBits());
            out.writeLong(ring.token().getLeastSignificantBits()).writeInt(ring.bytes());
        } else if (frame instanceof Frame.RingReply reply) {
            out.writeByte(Protocol.RING_REPLY).writeBoolean(reply.accepted());
        } else if (frame instanceof Frame.Reject reject) {
            out.writeByte(Protocol.REJECT);
            text(reject.reason());
        } else {
            out.writeByte(Protocol.BYE);
            text(((Frame.Bye) frame).reason());
        }
    }

    private void numbered(Frame.Numbered frame) {
        int typeIndex = out.writerIndex();
        out.writeByte(Protocol.WITHDRAWN).writeLong(frame.sequence());
        MessageEnvelope envelope = frame.envelope();
        if (envelope != null) {
            digest(envelope.query());
            out.writeInt(envelope.from());
            Message message = envelope.message();
            out.setByte(typeIndex, message instanceof Message.OfStream of ? ofStream(of) : ofQuery(message));
        }
    }

    private byte ofQuery(Message message) {
        if (message instanceof Message.Join join) {
            digest(join.members());
            out.writeBoolean(join.reply());
            return Protocol.JOIN;
        } else if (message instanceof Message.Fail fail) {
            text(fail.kind().name());
            text(fail.text());
            out.writeInt(fail.origin());
            lines(fail.causes());
            text(fail.code());
            bytes(fail.payload());
            return Protocol.FAIL;
        } else if (message instanceof Message.AllGather gather) {
            text(gather.name());
            bytes(gather.value());
            return Protocol.GATHER;
        } else if (message instanceof Message.Done done) {
            out.writeInt(done.toldDirectly().size());
            done.toldDirectly().forEach(out::writeInt);
            out.writeInt(done.closedEarly().size());
            done.closedEarly().forEach(this::stream);
            return Protocol.DONE;
        } else if (message instanceof Message.SenderCount count) {
            out.writeLong(count.exchange()).writeInt(count.count());
            return Protocol.SENDER_COUNT;
        } else if (message instanceof Message.Introduce introduce) {
            out.writeInt(introduce.rank());
            return Protocol.INTRODUCE;
        } else if (message instanceof Message.Relay relay) {
            int typeIndex = out.writeInt(relay.from()).writerIndex();
            out.writeByte(0).setByte(typeIndex, ofQuery(relay.message()));
            return Protocol.RELAY;
        }
        return Protocol.PROGRESS;
    }

    private byte ofStream(Message.OfStream message) {
        stream(message.stream());
        if (message instanceof Message.Data data) {
            Message.Label label = data.label();
            out.writeInt(label.lane()).writeInt(label.charge());
            out.writeBoolean(label.oversized()).writeBoolean(label.urgent());
            statistics(label.statistics());
            out.writeInt(data.block().rows()).writeInt(data.block().rawBytes());
            return Protocol.DATA;
        } else if (message instanceof Message.Credit credit) {
            out.writeLong(credit.position()).writeLong(credit.permits()).writeInt(credit.largestFrameBytes());
            return Protocol.CREDIT;
        } else if (message instanceof Message.Demand demand) {
            out.writeLong(demand.position()).writeInt(demand.oversizedBytes());
            return Protocol.DEMAND;
        } else if (message instanceof Message.Release release) {
            out.writeInt(release.bytes());
            return Protocol.RELEASE;
        } else if (message instanceof Message.Open open) {
            digest(open.fingerprint());
            return Protocol.OPEN;
        } else if (message instanceof Message.End end) {
            out.writeLong(end.frames());
            statistics(end.statistics());
            return Protocol.END;
        } else if (message instanceof Message.StopLane stop) {
            out.writeInt(stop.lane());
            return Protocol.STOP_LANE;
        } else if (message instanceof Message.Stop stop) {
            out.writeLong(stop.rows());
            return Protocol.STOP;
        }
        lines(((Message.Mismatch) message).description());
        return Protocol.MISMATCH;
    }

    private void stream(StreamId stream) {
        out.writeLong(stream.exchange()).writeInt(stream.sender()).writeInt(stream.receiver());
    }

    private void lines(List<String> lines) {
        out.writeInt(lines.size());
        lines.forEach(this::text);
    }

    private void statistics(Statistics delta) {
        boolean present = !delta.equals(Statistics.NONE);
        out.writeBoolean(present);
        if (present) {
            out.writeLong(delta.rowsScanned()).writeLong(delta.bytesScanned()).writeLong(delta.cpuNanos());
            out.writeLong(delta.spilledBytes()).writeLong(delta.peakMemoryBytes());
        }
    }

    private void digest(Digest digest) {
        out.writeLong(digest.high()).writeLong(digest.low());
    }

    private void text(String text) {
        bytes(ByteBuffer.wrap(text.getBytes(UTF_8)));
    }

    private void bytes(ByteBuffer bytes) {
        out.writeInt(bytes.remaining()).writeBytes(bytes.duplicate());
    }
}
