package io.tailrace.internal.wire;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.SharedRing;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The unit of a connection. The dialling node sends messages, and the listening node acknowledges them. */
public sealed interface Frame {
    /** Dialler: opens or resumes the link {@code link} of this incarnation of its node. */
    record Hello(long incarnation, long link, boolean resuming, Digest nonce) implements Frame {}

    /** Listener: asks for proof of the secret. */
    record Challenge(long incarnation, Digest nonce) implements Frame {}

    /** Dialler: its proof, empty if it has no secret. */
    record Proof(ByteBuffer mac) implements Frame {}

    /** Listener: its own proof, and the last sequence number that it has delivered on this link. */
    record Welcome(ByteBuffer mac, long delivered) implements Frame {}

    /** Listener: the dialler's credentials are not accepted. */
    record Reject(String reason) implements Frame {}

    /** Listener: this link has ended permanently. */
    record Bye(String reason) implements Frame {}

    /** Dialler: its blocks could come through this ring. {@code port} is that of its own end of the connection. */
    record RingOffer(int port, SharedRing.Handle ring) implements Frame {}

    /** Listener: whether it has opened the ring. */
    record RingReply(boolean accepted) implements Frame {}

    /** Either side: asks for an {@link Ack}. */
    record Ping() implements Frame {}

    /** Listener: every message up to this one has been checked and delivered. From a dialler it only answers a ping. */
    record Ack(long delivered) implements Frame {}

    /** Dialler: a message, numbered from 1. With no envelope it only uses up the number of one that was withdrawn. */
    record Numbered(long sequence, @Nullable MessageEnvelope envelope) implements Frame {
        /** The message's block, if it has one. */
        public @Nullable Block block() {
            return envelope != null && envelope.message() instanceof Message.Data data ? data.block() : null;
        }

        /** Frees the message, when nobody will take it. */
        public void discard() {
            if (envelope != null) {
                envelope.message().discard();
            }
        }
    }
}
