package io.tailrace.micrometer;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.BaseUnits;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.tailrace.Node;
import io.tailrace.profile.NodeMetric;
import org.jspecify.annotations.Nullable;

/**
 * Publishes a node's metrics under {@code tailrace.}. The set of meters is fixed, and none is tagged with a query, so the
 * number of series does not grow with use. Values are read when the registry asks, and it holds the node only weakly.
 */
public final class NodeMetrics implements MeterBinder {
    private static final String SECONDS = "seconds";

    private final Node node;
    private final Tags tags;

    public NodeMetrics(Node node) {
        this(node, Tags.empty());
    }

    /** Adds tags to every meter. Nodes that share a registry need different ones. */
    public NodeMetrics(Node node, Iterable<Tag> tags) {
        this.node = node;
        this.tags = Tags.of(tags);
    }

    private record MeterSpec(String name, @Nullable String unit, String text) {}

    @Override
    public void bindTo(MeterRegistry registry) {
        for (NodeMetric metric : NodeMetric.values()) {
            MeterSpec meter = describe(metric);
            String name = "tailrace." + meter.name();
            if (metric.name().startsWith("TOTAL_")) {
                double scale = SECONDS.equals(meter.unit()) ? 1e-9 : 1;
                FunctionCounter.builder(name, node, live -> live.metric(metric) * scale)
                        .baseUnit(meter.unit())
                        .description(meter.text())
                        .tags(tags)
                        .register(registry);
            } else {
                Gauge.builder(name, node, live -> (double) live.metric(metric))
                        .tags(tags)
                        .description(meter.text())
                        .baseUnit(meter.unit())
                        .register(registry);
            }
        }
    }

    private static MeterSpec describe(NodeMetric metric) {
        return switch (metric) {
            case OPEN_QUERIES -> count("queries.open", "Queries that are open");
            case OPEN_SENDERS -> count("senders.open", "Senders that are open");
            case OPEN_RECEIVERS -> count("receivers.open", "Receivers that are open");
            case BUFFERED_BYTES -> bytes("buffered", "Bytes queued in receivers");
            case MEMORY_BYTES -> bytes("memory.used", "Bytes allocated or reserved under the node's limit");
            case SPILL_FILE_BYTES -> bytes("spill.used", "Bytes in spill files");
            case CONNECTIONS -> count("connections.open", "Authenticated connections, in both directions");
            case TOTAL_SENT_BYTES -> bytes("network.sent", "Bytes sent to other nodes");
            case TOTAL_RECEIVED_BYTES -> bytes("network.received", "Bytes received from other nodes");
            case TOTAL_SHARED_MEMORY_BYTES -> bytes("network.shared", "Bytes sent through shared memory");
            case TOTAL_PASS_THROUGH_BYTES -> bytes("passthrough", "Bytes that changed owner within the node");
            case TOTAL_BLOCKED_NANOS -> new MeterSpec("sinks.blocked", SECONDS, "Time spent with a full buffer");
            case TOTAL_RECONNECTS -> count("connections.reconnects", "Connections made again after one broke");
            case TOTAL_REFUSED_CONNECTIONS -> count("connections.refused", "Connections that did not authenticate");
            case TOTAL_FAILED_QUERIES -> count("queries.failed", "Queries that failed or were cancelled");
        };
    }

    private static MeterSpec count(String name, String text) {
        return new MeterSpec(name, null, text);
    }

    private static MeterSpec bytes(String name, String text) {
        return new MeterSpec(name, BaseUnits.BYTES, text);
    }
}
