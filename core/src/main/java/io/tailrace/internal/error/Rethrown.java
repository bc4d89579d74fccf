package io.tailrace.internal.error;

import io.tailrace.error.ExchangeException;

/** Each thread throws its own copy of a failure: a shared one has another's stack, and cannot suppress itself. */
public final class Rethrown {
    private Rethrown() {}

    /** The same failure with the stack of the calling thread. */
    public static ExchangeException of(ExchangeException failure) {
        return new ExchangeException(failure.kind(), String.valueOf(failure.getMessage()), failure.getCause());
    }
}
