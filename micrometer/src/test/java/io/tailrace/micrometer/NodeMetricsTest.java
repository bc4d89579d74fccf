package io.tailrace.micrometer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Address;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.List;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class NodeMetricsTest {
    private static final int ROWS = 4096;
    private static final Schema SCHEMA = new Schema(List.of(Field.nullable("k", new ArrowType.Int(64, true))));

    private final MeterRegistry registry = new SimpleMeterRegistry();
    private final Node a = Node.builder().start();
    private final Node b = Node.builder().start();
    private final List<Address> members = List.of(a.address(), b.address());
    private final Exchange.Builder exchange = Exchange.builder("x", SCHEMA)
            .partitioning(Partitioning.broadcast())
            .compression(Compression.NONE)
            .senders(List.of(a.address()))
            .receivers(members);

    @BeforeEach
    void bind() {
        new NodeMetrics(a, Tags.of("node", "a")).bindTo(registry);
        new NodeMetrics(b, Tags.of("node", "b")).bindTo(registry);
    }

    @AfterEach
    void close() {
        a.close();
        b.close();
    }

    @Test
    void metersFollowAQueryWhileItRunsAndCarryNoTraceOfItsName() throws Exception {
        try (Query sending = a.openQuery("q", members);
                Query receiving = b.openQuery("q", members)) {
            Source local = sending.openReceiver(exchange.build(), 0).source(0);
            Source remote = receiving.openReceiver(exchange.build(), 1).source(0);
            Sink sink = sending.openSink(exchange.build(), 0);
            assertThat(value("a", "senders.open")).isEqualTo(1);
            sink.write(batch(sending));
            sink.finish();

            assertThat(value("b", "queries.open")).isEqualTo(1);
            assertThat(value("b", "receivers.open")).isEqualTo(1);
            assertThat(value("b", "buffered")).isGreaterThanOrEqualTo(8 * ROWS);
            assertThat(value("b", "memory.used")).isGreaterThanOrEqualTo(8 * ROWS);
            assertThat(value("b", "connections.open")).isPositive();
            assertThat(value("b", "network.received")).isGreaterThan(8 * ROWS);
            assertThat(value("a", "network.sent")).isGreaterThan(8 * ROWS);
            assertThat(value("a", "passthrough")).isGreaterThanOrEqualTo(8 * ROWS);

            local.close();
            remote.close();
            var finished = sending.finishAsync();
            receiving.finish();
            finished.get();
        }

        for (String gauge : List.of("queries.open", "receivers.open", "buffered", "queries.failed")) {
            assertThat(value("b", gauge)).as(gauge).isZero();
        }
        assertThat(registry.getMeters())
                .hasSize(2 * NodeMetric.values().length)
                .allSatisfy(meter -> assertThat(meter.getId().getTags())
                        .extracting(Tag::getKey)
                        .containsExactly("node"));
    }

    @Test
    void blockedTimeIsInSecondsAndAFailureIsCountedOnEachMember() throws Exception {
        try (Query sending = a.openQuery("q", members);
                Query receiving = b.openQuery("q", members)) {
            Sink sink = sending.openSink(exchange.sinkBufferBytes(64 << 10).build(), 0);
            Batch batch = batch(sending);
            while (sink.offer(batch)) {
                batch = batch(sending);
            }
            batch.close();
            receiving.cancel("enough");
            assertThatThrownBy(sending::finish).isInstanceOf(ExchangeException.class);
        }
        close();

        assertThat(value("a", "sinks.blocked")).isPositive().isEqualTo(a.metric(NodeMetric.TOTAL_BLOCKED_NANOS) * 1e-9);
        assertThat(value("a", "queries.failed")).isEqualTo(1);
        assertThat(value("b", "queries.failed")).isEqualTo(1);
    }

    private static Batch batch(Query query) {
        BigIntVector keys = new BigIntVector("k", query.allocator());
        for (int row = 0; row < ROWS; row++) {
            keys.setSafe(row, row);
        }
        keys.setValueCount(ROWS);
        return Batch.of(VectorSchemaRoot.of(keys));
    }

    private double value(String node, String name) {
        return registry.get("tailrace." + name)
                .tag("node", node)
                .meter()
                .measure()
                .iterator()
                .next()
                .getValue();
    }
}
