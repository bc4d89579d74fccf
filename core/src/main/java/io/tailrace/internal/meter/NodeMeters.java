package io.tailrace.internal.meter;

import io.tailrace.profile.NodeMetric;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.LongAdder;

/** A node's live metrics. Thread-safe. */
public final class NodeMeters {
    private final Map<NodeMetric, LongAdder> values = new EnumMap<>(NodeMetric.class);

    public NodeMeters() {
        for (NodeMetric metric : NodeMetric.values()) {
            values.put(metric, new LongAdder());
        }
    }

    public void add(NodeMetric metric, long delta) {
        Objects.requireNonNull(values.get(metric)).add(delta);
    }

    public long get(NodeMetric metric) {
        return Objects.requireNonNull(values.get(metric)).sum();
    }
}
