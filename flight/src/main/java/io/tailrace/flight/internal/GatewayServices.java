package io.tailrace.flight.internal;

import io.tailrace.Node;
import java.time.Duration;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/** What all the calls of a gateway share. */
public record GatewayServices(
        Node node,
        BufferAllocator exchangeMemory,
        BufferAllocator parkedMemory,
        ExchangeCatalog catalog,
        IncomingMemory incoming,
        StreamThreads streams,
        GatewayCounters counters,
        Duration idleTimeout)
        implements AutoCloseable {
    /** Gives the node its memory, and starts it. */
    public static GatewayServices start(Node.Builder settings, GatewayBudget budget, Duration idleTimeout) {
        BufferAllocator exchangeMemory = new RootAllocator(budget.sharedBytes());
        Node node = settings.allocator(exchangeMemory)
                .memoryLimitBytes(budget.exchangeBytes())
                .start();
        BufferAllocator parkedMemory = exchangeMemory.newChildAllocator("parked rows", 0, budget.parkedBytes());
        GatewayCounters counters = new GatewayCounters();
        return new GatewayServices(
                node,
                exchangeMemory,
                parkedMemory,
                new ExchangeCatalog(node, parkedMemory, idleTimeout, counters),
                new IncomingMemory(budget),
                new StreamThreads(budget.streams()),
                counters,
                idleTimeout);
    }

    /** Call once no call can arrive. */
    @Override
    public void close() {
        try (exchangeMemory;
                parkedMemory;
                node;
                incoming) {
            catalog.close();
            streams.close();
        }
    }
}
