package io.tailrace.internal.query;

import io.tailrace.internal.concurrent.Clock;
import io.tailrace.internal.memory.NodeMemory;
import io.tailrace.internal.meter.NodeMeters;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.internal.transport.LinkManager;
import io.tailrace.spec.Address;
import org.jspecify.annotations.Nullable;

/** What a node provides to all its queries. With {@code passThrough}, rows that stay on the node skip the socket. */
public record NodeServices(
        Address address,
        LinkManager network,
        Clock clock,
        NodeMemory memory,
        NodeMeters meters,
        @Nullable SpillFolder spill,
        boolean passThrough) {}
