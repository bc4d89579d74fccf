package io.tailrace.internal.endpoint;

import io.tailrace.internal.concurrent.Clock;
import io.tailrace.internal.memory.QueryMemory;
import io.tailrace.internal.meter.NodeMeters;
import io.tailrace.internal.transport.MemberRoute;
import io.tailrace.spec.Address;

/** What a sender or a receiver needs from its query. */
public interface QueryContext {
    /** The id that the query was opened with. */
    String id();

    MemberRoute route(Address member);

    QueryMemory memory();

    Clock clock();

    NodeMeters meters();

    /** Notes that rows have moved, for the stall check. Safe under a lock. */
    void progress();

    /** Fails the query everywhere, unless it has ended. Call with no lock held. */
    void fail(Throwable cause);
}
