package io.tailrace.internal.error;

import java.net.BindException;

/** The cause of a failure to listen on a port that is taken. Unlike other faults in a set-up, it may go away. */
public final class PortInUseException extends BindException {
    private static final long serialVersionUID = 1L;

    private PortInUseException(Throwable cause) {
        super("the port is already in use");
        initCause(cause);
    }

    /** Gives a failure to bind this type, if it is one. Only the system's wording tells: NIO has no error codes. */
    public static Throwable classify(Throwable failure) {
        return String.valueOf(failure.getMessage()).contains("in use") ? new PortInUseException(failure) : failure;
    }
}
