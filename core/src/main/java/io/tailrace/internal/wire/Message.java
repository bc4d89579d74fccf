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

    /** This member has opened the query. One that is not itself a reply gets one, if the peer has opened it too. */
    record Join(Digest members, boolean reply) implements Message {}

    /** This member's sinks and receivers are done, and it will open no more. */
    record Done() implements Message {}

    /** The query's first failure, as far as this member knows. */
    record Fail(ExchangeException.Kind kind, String text) implements Message {}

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
