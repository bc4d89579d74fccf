package io.tailrace.internal.wire;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.Block;
import io.tailrace.profile.Statistics;
import java.nio.ByteBuffer;
import java.util.List;

/** What the members of a query say to each other. A link delivers each message exactly once. */
public sealed interface Message {
    /** Frees what the message owns, when nobody will take it. */
    default void discard() {}

    /** Whether it may be far larger than a usual header, with no credit to bound it. */
    default boolean isLarge() {
        return this instanceof Mismatch
                || (this instanceof Fail fail
                        && (fail.text().length() + fail.payload().remaining() > 4096
                                || !fail.causes().isEmpty()))
                || (this instanceof AllGather gather
                        && gather.name().length() + gather.value().remaining() > 4096)
                || (this instanceof Done done
                        && done.toldDirectly().size() + done.closedEarly().size() > 256)
                || (this instanceof Relay relay && relay.message().isLarge());
    }

    /** This member has opened the query. One that is not itself a reply gets one, if the peer has opened it too. */
    record Join(Digest members, boolean reply) implements Message {}

    /**
     * This member's sinks and receivers are done, and it will open no more.
     *
     * @param toldDirectly under a coordinator, the ranks that also get a DONE from this member itself, behind its STOPs
     * @param closedEarly its receivers of open senders that want no more rows, each as its stream from sender 0
     */
    record Done(List<Integer> toldDirectly, List<StreamId> closedEarly) implements Message {
        public Done() {
            this(List.of(), List.of());
        }
    }

    /** The query's first failure, as far as this member knows, with the rank where it began. */
    record Fail(
            ExchangeException.Kind kind, String text, int origin, List<String> causes, String code, ByteBuffer payload)
            implements Message {
        public Fail(ExchangeException.Kind kind, String text) {
            this(kind, text, 0, List.of(), "", ByteBuffer.allocate(0));
        }
    }

    /** An exchange with open senders has this many in all. */
    record SenderCount(long exchange, int count) implements Message {}

    /** To the coordinator: this member has messages for that one. From it: that member has messages for this one. */
    record Introduce(int rank) implements Message {}

    /** From the coordinator: that member's DONE, all-gather value or count of senders. */
    record Relay(int from, Message message) implements Message {}

    /** This member has advanced since it last said so. */
    record Progress() implements Message {}

    /** This member's value for an all-gather. */
    record AllGather(String name, ByteBuffer value) implements Message {}

    /** A message about one stream. */
    sealed interface OfStream extends Message {
        StreamId stream();
    }

    /** From a stream's sender. */
    sealed interface ToReceiver extends OfStream {}

    /** From a stream's receiver. */
    sealed interface ToSender extends OfStream {}

    /** The sender exists, and describes the exchange with this fingerprint. */
    record Open(StreamId stream, Digest fingerprint) implements ToReceiver {}

    /** The next frame needs credit up to {@code position} or, if {@code oversizedBytes} is not 0, a permit. */
    record Demand(StreamId stream, long position, int oversizedBytes) implements ToReceiver {}

    /** The sender gives up so many bytes of credit, which it asked for and no longer needs. */
    record Release(StreamId stream, int bytes) implements ToReceiver {}

    /** One batch. The message owns the block. */
    record Data(Label label, Block block) implements ToReceiver {
        @Override
        public StreamId stream() {
            return label.stream();
        }

        @Override
        public void discard() {
            block.close();
        }
    }

    /**
     * What a {@link Data} message says about its block.
     *
     * @param stream its stream
     * @param lane the lane within the receiver
     * @param charge the memory that it will retain there
     * @param oversized whether it uses a permit in place of credit
     * @param urgent whether to wake the driver at once
     * @param statistics a delta that no other message carries
     */
    record Label(StreamId stream, int lane, int charge, boolean oversized, boolean urgent, Statistics statistics) {}

    /** The stream had this many frames, and has no more. */
    record End(StreamId stream, long frames, Statistics statistics) implements ToReceiver {}

    /** The sender may send up to this total charge and this total of oversized frames. Both only grow. */
    record Credit(StreamId stream, long position, long permits, int largestFrameBytes) implements ToSender {}

    /** Nobody reads this lane any more. */
    record StopLane(StreamId stream, int lane) implements ToSender {}

    /** The stream is over, because its end arrived or the receiver closed. Rows beyond {@code rows} were not taken. */
    record Stop(StreamId stream, long rows) implements ToSender {}

    /** The fingerprint differs from the receiving node's, whose description this is. */
    record Mismatch(StreamId stream, List<String> description) implements ToSender {}
}
