package io.tailrace.internal.transport;

import io.tailrace.internal.memory.QueryMemory;
import io.tailrace.internal.meter.Meters;
import io.tailrace.spec.Address;

/** What a sender or a receiver needs from its query. */
public interface QueryPort {
    Route route(Address member);

    QueryMemory memory();

    Clock clock();

    Meters meters();

    /** Notes that rows have moved, for the stall check. Safe under a lock. */
    void progress();

    /** Fails the query everywhere, unless it has ended. Call with no lock held. */
    void fail(Throwable cause);
}
