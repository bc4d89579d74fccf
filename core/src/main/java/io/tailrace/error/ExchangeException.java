package io.tailrace.error;

import org.jspecify.annotations.Nullable;

/** A query failed, or a node refused to start or open something. The message names the cause. */
public final class ExchangeException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Why. Later releases may add kinds. */
    public enum Kind {
        /** A member cancelled the query, or closed it with work still open. */
        CANCELLED,
        /** A member's own code failed, and it failed the query with that cause. */
        FAILED,
        /** A member died, froze, restarted or left too early. */
        PEER_LOST,
        /** A member or a receiver did not come in time, or the query passed its deadline. */
        TIMED_OUT,
        /** Members waited on each other and none made progress. */
        STALLED,
        /** Members describe the query or an exchange differently. */
        MISMATCH,
        /** A memory limit, or the limit on a row's size, is too small. */
        MEMORY,
        /** Bytes from a peer or from a spill file break the format. */
        CORRUPT,
        /** A sender into a merging receiver wrote rows out of order. */
        UNSORTED,
        /** A spill file could not be written or read. */
        SPILL,
        /** A peer's secret, certificate or protocol version was not accepted, by it or by this node. */
        REFUSED,
        /** The node cannot start as it was set up. */
        CONFIGURATION
    }

    private final Kind kind;

    public ExchangeException(Kind kind, String message) {
        this(kind, message, null);
    }

    public ExchangeException(Kind kind, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.kind = kind;
    }

    public Kind kind() {
        return kind;
    }
}
