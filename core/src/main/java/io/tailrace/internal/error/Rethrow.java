package io.tailrace.internal.error;

import io.tailrace.error.ExchangeException;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** Each thread throws its own copy of a failure: a shared one has another's stack, and cannot suppress itself. */
public final class Rethrow {
    private Rethrow() {}

    /** Throws the same failure, if there is one, with the stack of the calling thread. */
    public static void ifPresent(@Nullable ExchangeException failure) {
        if (failure != null) {
            throw copy(failure, failure.originRank().orElse(-1));
        }
    }

    /** The same failure, as one that began on this member, with the stack of the calling thread. */
    public static ExchangeException copy(ExchangeException failure, int originRank) {
        return new ExchangeException(
                failure.kind(),
                String.valueOf(failure.getMessage()),
                failure.getCause(),
                originRank,
                failure.code().orElse(""),
                failure.payload());
    }

    /** The failure itself, if a future has wrapped it. */
    public static Throwable unwrap(Throwable thrown) {
        return thrown instanceof CompletionException && thrown.getCause() != null ? thrown.getCause() : thrown;
    }
}
