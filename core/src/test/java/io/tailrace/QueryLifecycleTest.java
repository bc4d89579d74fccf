package io.tailrace;

import static io.tailrace.testing.Cluster.await;
import static io.tailrace.testing.Cluster.failureOf;
import static io.tailrace.testing.Cluster.keysOf;
import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import io.tailrace.testing.FaultyProxy;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Joining, sharing values, finishing and leaving. */
class QueryLifecycleTest extends ClusterFixture {
    private static final QueryOptions IMPATIENT =
            QueryOptions.builder().startTimeout(Duration.ofMillis(300)).build();

    @Test
    void anAllGatherYieldsEveryMembersValueByRank() throws Exception {
        start(3);
        List<Query> query = cluster.query();
        byte[] large = new byte[Query.MAX_GATHER_BYTES];
        new Random(1).nextBytes(large);

        List<CompletableFuture<List<byte[]>>> results = List.of(
                query.get(2).allGatherAsync("v", large),
                query.get(0).allGatherAsync("v", new byte[0]),
                query.get(1).allGatherAsync("v", new byte[] {1}));

        for (CompletableFuture<List<byte[]>> result : results) {
            assertThat(result.get()).containsExactly(new byte[0], new byte[] {1}, large);
        }
        assertThatIllegalStateException().isThrownBy(() -> query.get(0).allGather("v", large));
        assertThatIllegalArgumentException().isThrownBy(() -> query.get(0).allGather("w", new byte[large.length + 1]));
        Cluster.finish(query);
    }

    @Test
    void anAllGatherThatAMemberLeavesOutFailsAloneAndNamesIt() throws Exception {
        start(2);
        List<Query> query = cluster.query();
        CompletableFuture<List<byte[]>> result = query.get(0).allGatherAsync("v", new byte[1]);

        query.get(1).close();

        assertThat(failureOf(result)).hasMessageContaining(cluster.node(1).address() + " left");
        query.get(0).finish();
    }

    @Test
    void finishWaitsForEveryMember() throws Exception {
        start(3);
        List<Query> query = cluster.query();
        CompletableFuture<Void> first = query.get(0).finishAsync();
        CompletableFuture<Void> second = query.get(1).finishAsync();
        await("all have connected", () -> cluster.node(2).metric(NodeMetric.CONNECTIONS) == 4);

        query.get(2).fail(new IOException("It cannot commit."));

        assertThat(failureOf(first)).hasMessageContaining("It cannot commit.");
        assertThat(failureOf(second)).hasMessageContaining("It cannot commit.");
    }

    @Test
    void closingAQueryDoesNotPassForTheEndOfItsFinish() throws Exception {
        start(2);
        List<Query> query = cluster.query();
        CompletableFuture<Void> finished = query.get(0).finishAsync();

        query.get(0).close();

        assertThat(failureOf(finished)).hasMessageContaining("closed before every member had finished");
        query.get(1).finish();
    }

    @Test
    void aWrongMemberListHarmsNoOtherQuery() throws Exception {
        start(3);
        List<Query> healthy = cluster.query();
        Cluster.finish(cluster.query());

        Query one = cluster.node(0).openQuery("odd", cluster.addresses(0, 1, 2));
        Query other = cluster.node(2).openQuery("odd", cluster.addresses(0, 2, 1));

        assertThat(failureOf(one.outcome()).kind()).isEqualTo(Kind.MISMATCH);
        assertThat(failureOf(other.outcome()).kind()).isEqualTo(Kind.MISMATCH);
        Cluster.finish(healthy);
    }

    @Test
    void aSinkThatWaitsForItsSiblingToFinishEndsInAStall() {
        start(1);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 0).build();
        Query query = cluster.query(QueryOptions.builder()
                        .stallTimeout(Duration.ofMillis(200))
                        .build())
                .get(0);
        query.openReceiver(exchange, 0);

        assertThatThrownBy(query.openSinks(exchange, 0, 2).get(0)::finish)
                .hasMessageContaining("waits for 1 of its sinks to finish");
    }

    @Test
    void aMemberThatComesAndGoesAtOnceIsNotTakenForDead() throws Exception {
        start(1);
        Address brief = FaultyProxy.freeAddress();
        List<Address> members = List.of(cluster.node(0).address(), brief);
        Query first = cluster.node(0).openQuery("q", members);

        try (Node node = cluster.add(settings -> settings.listen(brief))) {
            node.openQuery("q", members).close();
        }

        first.finish();
    }

    @Test
    void aMemberThatIsDoneMayShutDownAndIsNotTakenForDead() throws Exception {
        start(2, node -> node.peerTimeout(Duration.ofSeconds(5)));
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 1).build();
        List<Query> query = cluster.query();
        Source source = query.get(1).openReceiver(exchange, 0).source(0);
        cluster.send(query.get(0).openSink(exchange, 0), 0, 1000).get();

        cluster.node(0).close();

        await("the connections have gone", () -> cluster.node(1).metric(NodeMetric.CONNECTIONS) == 0);
        assertThat(keysOf(source)).isEqualTo(upTo(1000));
        query.get(1).finish();
    }

    @Test
    void closingWithAReceiverStillOpenCancelsTheQueryEverywhere() {
        start(3);
        List<Query> query = cluster.query();
        Source source = query.get(1)
                .openReceiver(cluster.keys(Partitioning.gather(), on(0), 1).build(), 0)
                .source(0);

        query.get(1).close();

        query.forEach(member -> assertThat(failureOf(member.outcome()))
                .returns(Kind.CANCELLED, ExchangeException::kind)
                .hasMessageContaining("closed before receiver 0 of exchange 'x' was done"));
        assertThatThrownBy(source::poll).isInstanceOf(ExchangeException.class);
    }

    @Test
    void aMemberThatLeavesWithoutRunningItsSenderIsNamed() {
        start(2);
        List<Query> query = cluster.query();
        Source source = query.get(1)
                .openReceiver(cluster.keys(Partitioning.gather(), on(0), 1).build(), 0)
                .source(0);

        query.get(0).close();

        assertThatThrownBy(source::take)
                .hasMessageContaining(cluster.node(0).address() + " left the query without running sender 0");
    }

    @Test
    void aMemberThatNeverComesIsNamedWithTheReason() {
        start(1);
        Address absent = FaultyProxy.freeAddress();

        Query query = cluster.node(0).openQuery("q", List.of(cluster.node(0).address(), absent), IMPATIENT);

        assertThat(failureOf(query.outcome()))
                .returns(Kind.TIMED_OUT, ExchangeException::kind)
                .hasMessageContaining("Member " + absent)
                .hasMessageContaining("within 300 ms");
    }

    @Test
    void aReceiverThatNeverOpensIsNamed() {
        start(1);
        Query query = cluster.query(IMPATIENT).get(0);

        query.openSink(cluster.keys(Partitioning.gather(), on(0), 0).build(), 0);

        assertThat(failureOf(query.outcome()))
                .hasMessageContaining("sender 0 of exchange 'x' still waits for receiver 0");
    }

    @Test
    void aMemberThatComesAfterTheQueryFailedLearnsWhy() {
        start(2);
        try (Query first = cluster.node(0).openQuery("q", cluster.addresses())) {
            first.cancel("too slow");
        }

        Query late = cluster.node(1).openQuery("q", cluster.addresses());

        assertThat(failureOf(late.outcome())).hasMessageContaining("too slow");
    }

    @Test
    void membersWithDifferentListsRefuseEachOther() {
        start(2);

        Query one = cluster.node(0).openQuery("q", cluster.addresses(0, 1));
        Query other = cluster.node(1).openQuery("q", cluster.addresses(1, 0));

        assertThat(failureOf(one.outcome()).kind()).isEqualTo(Kind.MISMATCH);
        assertThat(failureOf(other.outcome()).kind()).isEqualTo(Kind.MISMATCH);
    }

    @Test
    void mistakesInTheCallsAreRefusedByName() {
        start(2);
        Exchange exchange =
                cluster.keys(Partitioning.gather(), on(0), 1).keepOrder().build();
        Node node = cluster.node(0);
        Query query = node.openQuery("q", cluster.addresses());
        query.openSink(exchange, 0);

        assertThatThrownBy(() -> node.openQuery("q", cluster.addresses())).hasMessageContaining("used before");
        assertThatThrownBy(() -> node.openQuery("r", cluster.addresses(1))).hasMessageContaining("not among");
        assertThatThrownBy(() -> node.openQuery("r", cluster.addresses(0, 0))).hasMessageContaining("distinct");
        assertThatThrownBy(() -> node.openQuery("r", cluster.addresses(0)).openSink(exchange, 0))
                .hasMessageContaining("not a member");
        assertThatThrownBy(() -> query.openSink(exchange, 0)).hasMessageContaining("opened before");
        assertThatThrownBy(() -> query.openSink(exchange, 1)).hasMessageContaining("does not exist");
        assertThatThrownBy(() -> query.openSinks(exchange, 0, 2)).hasMessageContaining("exactly one sink");
        assertThatThrownBy(() -> query.openReceiver(exchange, 0))
                .hasMessageContaining("is on " + cluster.node(1).address());
    }
}
