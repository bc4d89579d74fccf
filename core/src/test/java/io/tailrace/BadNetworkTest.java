package io.tailrace;

import static io.tailrace.testing.Cluster.await;
import static io.tailrace.testing.Cluster.failureOf;
import static io.tailrace.testing.Cluster.keysOf;
import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import io.tailrace.testing.FaultyProxy;
import io.tailrace.testing.FaultyProxy.Verdict;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Real connections that are cut, damaged or silent. */
class BadNetworkTest extends ClusterFixture {
    private final FaultyProxy proxy = new FaultyProxy();

    @AfterEach
    void stopProxy() throws IOException {
        proxy.close();
    }

    @Test
    void rowsArriveOnceAndInOrderThroughFiftyCutsAndFlippedBytes() throws Exception {
        start(1);
        cluster.add(proxy::front);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 1)
                .keepOrder()
                .compression(Compression.NONE)
                .build();
        AtomicLong passed = new AtomicLong();
        AtomicInteger faults = new AtomicInteger();
        proxy.filter((bytes, length) -> {
            long after = passed.addAndGet(length);
            if (after / 100_000 == (after - length) / 100_000) {
                return Verdict.PASS;
            } else if (faults.incrementAndGet() % 2 == 0) {
                return Verdict.CUT;
            }
            bytes[(int) (after % length)] ^= 0x10;
            return Verdict.PASS;
        });
        List<Query> query = cluster.query();

        Future<Void> sent = cluster.send(query.get(0).openSink(exchange, 0), 0, 1_500_000);

        assertThat(keysOf(query.get(1).openReceiver(exchange, 0).source(0))).isEqualTo(upTo(1_500_000));
        sent.get();
        Cluster.finish(query);
        assertThat(cluster.node(0).metric(NodeMetric.TOTAL_RECONNECTS)).isGreaterThanOrEqualTo(50);
    }

    @Test
    void aSilentPeerFailsItsQueriesByNameWhileOthersGoOn() throws Exception {
        start(2, node -> node.peerTimeout(Duration.ofSeconds(2)).sharedMemory(false));
        Node silent = cluster.add(node -> proxy.front(node.peerTimeout(Duration.ofSeconds(60))));
        List<Query> doomed = cluster.query();
        Future<Void> sent = cluster.send(
                doomed.get(0)
                        .openSink(cluster.keys(Partitioning.gather(), on(0), 2).build(), 0),
                0,
                Long.MAX_VALUE);
        await("all have connected", () -> silent.metric(NodeMetric.CONNECTIONS) == 4);
        List<Query> healthy = IntStream.range(0, 2)
                .mapToObj(rank -> cluster.node(rank).openQuery("healthy", cluster.addresses(0, 1)))
                .toList();

        proxy.filter((bytes, length) -> Verdict.SWALLOW);

        assertThat(failureOf(sent))
                .returns(Kind.PEER_LOST, ExchangeException::kind)
                .hasMessageContaining("Lost " + silent.address());
        assertThat(failureOf(doomed.get(1).outcome())).hasMessageContaining("Lost " + silent.address());
        Cluster.finish(healthy);
    }

    @Test
    void aPeerWhosePortHasClosedIsLostWithoutTheWholeTimeout() throws Exception {
        start(1, node -> node.peerTimeout(Duration.ofSeconds(2)));
        cluster.add(node -> proxy.front(node.peerTimeout(Duration.ofSeconds(60))));
        List<Query> query = cluster.query();
        await("both have connected", () -> cluster.node(0).metric(NodeMetric.CONNECTIONS) == 2);

        proxy.close();

        assertThat(failureOf(query.get(0).outcome())).hasMessageContaining("nothing listens on its port");
    }
}
