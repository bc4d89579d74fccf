package io.tailrace.internal.endpoint;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.wire.Message;
import io.tailrace.spec.Address;
import java.util.Optional;

/** A sender or a receiver, as its query sees it. Thread-safe. */
public interface Endpoint {
    /**
     * Takes ownership of a message, even when it throws.
     *
     * @throws ExchangeException if the message breaks the protocol, or memory runs out
     */
    void receive(Address from, Message.OfStream message, DeferredActions deferred);

    /**
     * That member will send nothing more.
     *
     * @throws ExchangeException if this endpoint still needs it
     */
    void memberLeft(Address member);

    /** Takes a larger buffer, if it opened with less than it wanted and memory has been freed since. */
    void grow(DeferredActions deferred);

    /** The query has failed: frees everything and wakes everyone. */
    void abort(ExchangeException failure, DeferredActions deferred);

    /** Who is waiting here, and for what. */
    Optional<Wait> waiting();

    /**
     * One wait, for the message that reports a stall.
     *
     * @param clause who waits for what
     * @param explains whether it is likely to be the cause, rather than an effect
     */
    record Wait(String clause, boolean explains) {}
}
