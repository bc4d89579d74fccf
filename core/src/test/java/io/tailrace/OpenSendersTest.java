package io.tailrace;

import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.Counter;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

/** Senders that an engine adds while the query runs, and members that connect only when they must. */
class OpenSendersTest extends ClusterFixture {
    private Exchange.Builder open(int... receivers) {
        return cluster.keys(Partitioning.roundRobin(), on(0), receivers).openSenders();
    }

    @Test
    void aSourceEndsOnlyWithTheCountAndTheBoundDoesNotDependOnIt() throws Exception {
        start(2);
        Exchange exchange = open(0).receiverBufferBytes(16 << 10)
                .mergeBy(List.of(SortKey.ascending("k")))
                .build();
        List<Query> query = cluster.query();
        Source source = query.get(0).openReceiver(exchange, 0).source(0);
        for (int sender = 0; sender < 200; sender++) {
            Sink sink = query.get(sender % 2).openSink(exchange, 1000 - sender);
            sink.write(cluster.range(100L * sender, 100));
            var unused = sink.finishAsync();
        }
        assertThat(source.poll()).isNull();
        assertThat(source.isFinished()).isFalse();

        query.get(1).noMoreSenders(exchange, 200);

        assertThat(Cluster.keysOf(source)).isEqualTo(upTo(20_000));
        assertThat(query.get(0).profile().exchange("x").total().get(Counter.PEAK_BUFFERED_BYTES))
                .isLessThanOrEqualTo(16 << 10);
        Cluster.finish(query);
    }

    @Test
    void aStallNamesTheMissingCount() {
        start(1);
        Query query = cluster.query(QueryOptions.builder()
                        .stallTimeout(Duration.ofMillis(50))
                        .build())
                .get(0);
        Source source = query.openReceiver(open(0).build(), 0).source(0);

        assertThatThrownBy(source::take).hasMessageContaining("waits for the count of its senders");
    }

    @Test
    void aSenderBeyondTheCountFailsTheQueryEvenAfterTheSourceHasEnded() throws Exception {
        start(2);
        Exchange exchange = open(0).build();
        List<Query> query = cluster.query();
        query.get(0).noMoreSenders(exchange, 0);
        assertThat(query.get(0).openReceiver(exchange, 0).source(0).take()).isNull();

        query.get(1).openSink(exchange, 0);

        assertThat(Cluster.failureOf(query.get(1).outcome()))
                .hasMessageContaining("was said to have 0 senders, but 1 have opened");
    }

    @Test
    void twoSendersWithOneIndexFailTheQuery() {
        start(3);
        Exchange exchange = open(0).build();
        List<Query> query = cluster.query();
        query.get(0).openReceiver(exchange, 0);
        query.get(1).openSink(exchange, 5);
        query.get(2).openSink(exchange, 5);

        assertThat(Cluster.failureOf(query.get(0).outcome())).hasMessageContaining("has a sender 5 on both");
    }

    @Test
    void underACoordinatorOnlyMembersThatExchangeRowsConnect() throws Exception {
        start(6);
        Exchange exchange = open(1).build();
        List<Query> query = cluster.query(
                QueryOptions.builder().coordinator(cluster.node(0).address()).build());
        Source source = query.get(1).openReceiver(exchange, 0).source(0);
        Future<Void> sent = cluster.send(query.get(2).openSink(exchange, 0), 0, 100);
        query.get(3).noMoreSenders(exchange, 1);
        var gathered = query.stream()
                .map(member -> member.allGatherAsync("ranks", new byte[] {(byte) member.rank()}))
                .toList();

        assertThat(Cluster.keysOf(source)).isEqualTo(upTo(100));
        assertThat(gathered.get(5).get()).map(value -> (int) value[0]).containsExactly(0, 1, 2, 3, 4, 5);
        sent.get();
        Cluster.finish(query);
        long[] peers = {5, 2, 2, 1, 1, 1};
        for (int rank = 0; rank < peers.length; rank++) {
            assertThat(cluster.node(rank).metric(NodeMetric.CONNECTIONS)).isBetween(1L, 2 * peers[rank]);
        }
    }

    @Test
    void aCoordinatorThatClosesEarlyCancelsTheQuery() {
        start(3);
        List<Query> query = cluster.query(
                QueryOptions.builder().coordinator(cluster.node(1).address()).build());

        query.get(1).close();

        assertThat(Cluster.failureOf(query.get(2).outcome()).kind()).isEqualTo(Kind.CANCELLED);
    }

    @Test
    void followingCreditWithALaneForEachDriverIsRefused() {
        start(1);
        Exchange.Builder exchange = cluster.keys(Partitioning.followCredit(), on(0), 0)
                .driversPerReceiver(2)
                .driverLevel(true);

        assertThatThrownBy(exchange::build).hasMessageContaining("must share one lane");
    }

    @Test
    void aStuckReceiverDoesNotStopASenderThatFollowsCredit() throws Exception {
        start(2);
        // With eight senders, a buffer this small is granted on demand and not ahead.
        for (int senders : new int[] {1, 8}) {
            Exchange exchange = cluster.keys(Partitioning.followCredit(), new int[senders], 1, 1)
                    .receiverBufferBytes(64 << 10)
                    .sinkBufferBytes(128 << 10)
                    .build();
            List<Query> query = cluster.query();
            Source stuck = query.get(1).openReceiver(exchange, 0).source(0);
            Source live = query.get(1).openReceiver(exchange, 1).source(0);
            Future<List<Long>> read = cluster.async(() -> Cluster.keysOf(live));
            for (int sender = 0; sender < senders; sender++) {
                cluster.send(query.get(0).openSink(exchange, sender), sender * 160_000L / senders, 160_000 / senders)
                        .get();
            }

            List<Long> keys = new ArrayList<>(read.get());
            assertThat(keys.size()).isGreaterThan(150_000);
            keys.addAll(Cluster.keysOf(stuck));
            assertThat(keys.stream().sorted().toList()).isEqualTo(upTo(160_000));
            Cluster.finish(query);
        }
    }
}
