package io.tailrace.flight.internal;

import io.tailrace.Node;
import java.time.Duration;

/** What all the calls of a gateway share. */
public record Services(Node node, Catalog catalog, Intake intake, Streams streams, Totals totals, Duration idleTimeout)
        implements AutoCloseable {
    /** Takes ownership of the node. */
    public static Services start(Node node, Budget budget, Duration idleTimeout) {
        Totals totals = new Totals();
        return new Services(
                node,
                new Catalog(node, idleTimeout, totals),
                new Intake(budget),
                new Streams(budget.streams()),
                totals,
                idleTimeout);
    }

    /** Call once no call can arrive. */
    @Override
    public void close() {
        try (node;
                intake) {
            catalog.close();
            streams.close();
        }
    }
}
