package io.tailrace.internal.wire;

/** The bytes on a connection cannot be used, so it must be closed. The message is a clause about the peer. */
public final class WireException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Whether connecting again can help. */
    public enum Fault {
        /** The bytes were damaged on the way. */
        DAMAGED,
        /** Either that, or the peer does not speak this protocol; only repetition can tell. */
        FOREIGN,
        /** The peer speaks it, and will never be accepted. */
        INCOMPATIBLE
    }

    private final Fault fault;

    public WireException(Fault fault, String clause) {
        super(clause);
        this.fault = fault;
    }

    public static WireException damaged(String clause) {
        return new WireException(Fault.DAMAGED, clause);
    }

    public Fault fault() {
        return fault;
    }
}
