package io.tailrace.internal.query;

import org.jspecify.annotations.Nullable;

/** Stands for an exception on another member, of which only the text travels. */
final class RemoteCause extends RuntimeException {
    private static final long serialVersionUID = 1L;

    RemoteCause(String text, @Nullable Throwable cause) {
        super(text, cause, false, false);
    }

    /** As the original printed itself. */
    @Override
    @SuppressWarnings("OverrideThrowableToString") // The text names the original's class, and this one's is noise.
    public String toString() {
        return String.valueOf(getMessage());
    }
}
