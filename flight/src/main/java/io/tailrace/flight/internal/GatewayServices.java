package io.tailrace.flight.internal;

import io.tailrace.Node;
import java.time.Duration;

/** What all the calls of a gateway share. */
public record GatewayServices(
        Node node,
        ExchangeCatalog catalog,
        IncomingMemory incoming,
        StreamThreads streams,
        GatewayCounters counters,
        Duration idleTimeout)
        implements AutoCloseable {
    /** Takes ownership of the node. */
    public static GatewayServices start(Node node, GatewayBudget budget, Duration idleTimeout) {
        GatewayCounters counters = new GatewayCounters();
        return new GatewayServices(
                node,
                new ExchangeCatalog(node, idleTimeout, counters),
                new IncomingMemory(budget),
                new StreamThreads(budget.streams()),
                counters,
                idleTimeout);
    }

    /** Call once no call can arrive. */
    @Override
    public void close() {
        try (node;
                incoming) {
            catalog.close();
            streams.close();
        }
    }
}
