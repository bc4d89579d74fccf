package io.tailrace;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.data.Batch;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.NodeMetric;
import io.tailrace.simulation.EventSimulator;
import io.tailrace.simulation.NetworkFaults;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Columns;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The model of large clusters in docs/performance.md, with default settings. A sender or a receiver sees only how many
 * others there are, so all of those others share one simulated node.
 */
class ScaleModelTest {
    private static final long SINK_BYTES = 16 << 20;
    private static final long RECEIVER_BYTES = 10 << 20;
    private static final int BATCH_ROWS = 4096;

    private final SimulatedCluster cluster = new SimulatedCluster(new Random(1), NetworkFaults.none());
    private long written;

    @AfterEach
    void nothingIsLeft() {
        cluster.close();
    }

    @Test
    void eachOfAHundredNodesHasTwoConnectionsForEachPeerHoweverManyQueriesItRuns() {
        open(100);
        cluster.nodes.forEach(node -> node.openQuery("another", cluster.addresses()));
        pass(100);

        assertThat(cluster.nodes)
                .allSatisfy(
                        node -> assertThat(node.metric(NodeMetric.CONNECTIONS)).isEqualTo(2 * 99));
    }

    @ParameterizedTest
    @CsvSource({"100, 1", "100, 8", "1000, 1", "1000, 8"})
    void aSendersBlocksShrinkWithItsLanesAndItsMemoryDoesNotGrow(int receivers, int drivers) {
        List<Query> query = open(2);
        Exchange exchange = exchange(1, receivers).driversPerReceiver(drivers).build();
        for (int receiver = 0; receiver < receivers; receiver++) {
            query.get(1).openReceiver(exchange, receiver);
        }
        Sink sink = query.get(0).openSink(exchange, 0);
        pass(10);
        while (written * Long.BYTES < SINK_BYTES) {
            assertThat(cluster.simulator.runUntil(() -> sink.ready().isDone(), EventSimulator.SECOND))
                    .isTrue();
            offer(sink);
            assertThat(cluster.nodes.get(0).metric(NodeMetric.MEMORY_BYTES)).isLessThanOrEqualTo(SINK_BYTES);
        }

        Counters sent = query.get(0).profile().exchange("x").total();
        double modelBytes = Math.min(SINK_BYTES / (2.0 * receivers * drivers + 3), BATCH_ROWS * Long.BYTES);
        double meanBytes = (double) sent.get(Counter.RAW_BYTES) / (double) sent.get(Counter.BATCHES_SENT);
        System.out.println("MODEL " + receivers + " " + drivers + " " + modelBytes + " " + meanBytes);
        assertThat(meanBytes / modelBytes).isBetween(0.85, 1.01);
    }

    @ParameterizedTest
    @ValueSource(ints = {100, 1000})
    void aReceiverThatNobodyReadsFillsToItsLimitWhateverItsSenders(int senders) {
        List<Query> query = open(2);
        Exchange exchange = exchange(senders, 1).build();
        query.get(1).openReceiver(exchange, 0);
        List<Sink> sinks = new ArrayList<>();
        while (sinks.size() < senders) {
            sinks.add(query.get(0).openSink(exchange, sinks.size()));
        }
        while (written * Long.BYTES < 2 * RECEIVER_BYTES) {
            sinks.forEach(this::offer);
        }
        pass(100);

        long peak = query.get(1).profile().exchange("x").total().get(Counter.PEAK_BUFFERED_BYTES);
        assertThat(peak).isBetween(RECEIVER_BYTES * 9 / 10, RECEIVER_BYTES);
    }

    private List<Query> open(int nodes) {
        while (cluster.nodes.size() < nodes) {
            cluster.add(node -> node.memoryLimitBytes(64L << 30));
        }
        return cluster.nodes.stream()
                .map(node -> node.openQuery("q", cluster.addresses()))
                .toList();
    }

    private Exchange.Builder exchange(int senders, int receivers) {
        return Exchange.builder("x", Cluster.KEYS)
                .partitioning(Partitioning.hash("k"))
                .senders(Collections.nCopies(senders, cluster.addresses().get(0)))
                .receivers(Collections.nCopies(receivers, cluster.addresses().get(1)));
    }

    private void offer(Sink sink) {
        long first = written;
        Batch batch = Columns.batch(Columns.longs(cluster.allocator, "k", BATCH_ROWS, row -> first + row));
        if (sink.offer(batch)) {
            written += BATCH_ROWS;
        } else {
            batch.close();
        }
    }

    private void pass(long millis) {
        cluster.simulator.runUntil(() -> false, millis * EventSimulator.MILLISECOND);
    }
}
