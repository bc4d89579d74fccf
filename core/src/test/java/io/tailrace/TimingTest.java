package io.tailrace;

import static io.tailrace.testing.Cluster.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.Counter;
import io.tailrace.simulation.EventSimulator;
import io.tailrace.simulation.NetworkFaults;
import io.tailrace.spec.Address;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Columns;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** When things happen, on a simulated clock. */
class TimingTest {
    private final SimulatedCluster cluster = new SimulatedCluster(new Random(1), NetworkFaults.none());
    private final EventSimulator simulator = cluster.simulator;

    private List<Query> query;
    private Sink sink;
    private Source source;

    @AfterEach
    void nothingIsLeft() {
        cluster.close();
    }

    private void open(Consumer<Node.Builder> settings, QueryOptions options) {
        cluster.add(settings);
        cluster.add(settings);
        Exchange exchange = Exchange.builder("x", Cluster.KEYS)
                .partitioning(Partitioning.gather())
                .senders(cluster.addresses().subList(0, 1))
                .receivers(cluster.addresses().subList(1, 2))
                .compression(Compression.NONE)
                .receiverBufferBytes(64 << 10)
                .sinkBufferBytes(64 << 10)
                .build();
        query = cluster.nodes.stream()
                .map(node -> node.openQuery("q", cluster.addresses(), options))
                .toList();
        sink = query.get(0).openSink(exchange, 0);
        source = query.get(1).openReceiver(exchange, 0).source(0);
        pass(10 * EventSimulator.MILLISECOND);
    }

    private void pass(long nanos) {
        simulator.runUntil(() -> false, nanos);
    }

    private void offer(int rows) {
        assertThat(sink.offer(Columns.batch(Columns.longs(cluster.allocator, "k", rows, row -> row))))
                .isTrue();
    }

    private long received(Counter counter) {
        return query.get(1).profile().exchange("x").total().get(counter);
    }

    private static QueryOptions stallingAfter(long seconds) {
        return QueryOptions.builder().stallTimeout(Duration.ofSeconds(seconds)).build();
    }

    @Test
    void aQuietProducersRowWakesItsDriverWithinAFewMilliseconds() {
        open(node -> {}, QueryOptions.defaults());
        CompletableFuture<Void> ready = source.ready();

        offer(1);

        assertThat(simulator.runUntil(ready::isDone, 6 * EventSimulator.MILLISECOND))
                .isTrue();
    }

    @Test
    void aProducerThatHasFilledBatchesMayPauseALittleLongerBeforeItsRestIsSent() {
        open(node -> {}, QueryOptions.defaults());
        for (int i = 0; i < 3; i++) {
            offer(1000);
        }

        pass(4 * EventSimulator.MILLISECOND);
        long whole = takeRows();
        pass(6 * EventSimulator.MILLISECOND);

        assertThat(whole).isBetween(1L, 2999L);
        assertThat(whole + takeRows()).isEqualTo(3000);
    }

    private long takeRows() {
        long rows = 0;
        for (Batch batch = source.poll(); batch != null; batch = source.poll()) {
            rows += batch.rowCount();
            batch.close();
        }
        return rows;
    }

    @Test
    void aFlushWakesTheDriverAtOnce() {
        open(node -> {}, QueryOptions.defaults());
        CompletableFuture<Void> ready = source.ready();

        offer(1);
        sink.flush();

        assertThat(simulator.runUntil(ready::isDone, EventSimulator.MILLISECOND / 2))
                .isTrue();
    }

    @Test
    void tinyWritesAreCoalescedIntoOneBatch() {
        open(node -> {}, QueryOptions.defaults());

        for (int write = 0; write < 100; write++) {
            offer(2);
            pass(100 * EventSimulator.MICROSECOND);
        }
        pass(10 * EventSimulator.MILLISECOND);

        try (Batch batch = source.poll()) {
            assertThat(batch.rowCount()).isEqualTo(200);
        }
    }

    @Test
    void aDriverFedTinyBatchesByManySendersIsWokenOnceForSeveral() {
        Node node = cluster.add(settings -> {});
        Exchange exchange = Exchange.builder("x", Cluster.KEYS)
                .partitioning(Partitioning.gather())
                .senders(Collections.nCopies(65, node.address()))
                .receivers(cluster.addresses())
                .sinkBufferBytes(64 << 10)
                .build();
        Query alone = node.openQuery("q", cluster.addresses());
        source = alone.openReceiver(exchange, 0).source(0);
        int wakeUps = 0;
        CompletableFuture<Void> ready = source.ready();

        for (int sender = 0; sender < 64; sender++) {
            sink = alone.openSink(exchange, sender);
            offer(1);
            var unused = sink.finishAsync();
            if (ready.isDone()) {
                wakeUps++;
                Stream.generate(source::poll).takeWhile(Objects::nonNull).forEach(Batch::close);
                ready = source.ready();
            }
        }

        assertThat(wakeUps).isEqualTo(4);
    }

    @Test
    void aSteadySlowReaderSlowsItsSenderAndIsNeitherSpilledNorStalledNorDead(@TempDir Path folder) {
        open(node -> node.spill(folder, Long.MAX_VALUE).peerTimeout(Duration.ofSeconds(1)), stallingAfter(1));
        offer(500_000);

        for (int read = 0; read < 100; read++) {
            pass(300 * EventSimulator.MILLISECOND);
            source.poll().close();
        }

        assertThat(sink.ready()).isNotDone();
        assertThat(received(Counter.SPILLED_BYTES)).isZero();
        assertThat(query).noneMatch(member -> member.outcome().isDone());
    }

    @Test
    void progressThatIsReportedOnOneMemberKeepsAnotherFromStalling() {
        open(node -> {}, stallingAfter(2));
        var unused = source.ready();
        for (int second = 0; second < 60; second++) {
            query.get(0).reportProgress();
            pass(EventSimulator.SECOND);
        }
        assertThat(query.get(1).outcome()).isNotDone();

        pass(3 * EventSimulator.SECOND);

        assertThat(query.get(0).outcome()).isDone();
        assertThat(failureOf(query.get(0).outcome()))
                .returns(Kind.STALLED, ExchangeException::kind)
                .hasMessageContaining("receiver 0 of exchange 'x' waits for sender 0 on node-0:1");
    }

    @Test
    void aStreamMayBeQuietForAnyTimeOnceTheStallCheckIsOff() {
        open(node -> {}, QueryOptions.builder().noStallTimeout().build());
        CompletableFuture<Void> ready = source.ready();

        pass(3600 * EventSimulator.SECOND);

        assertThat(ready).isNotDone();
    }

    @Test
    void aDeadlineEndsTheQueryOnTime() {
        open(node -> {}, QueryOptions.builder().deadline(Duration.ofSeconds(7)).build());

        simulator.runUntil(query.get(0).outcome()::isDone, 60 * EventSimulator.SECOND);

        assertThat(simulator.now()).isEqualTo(7 * EventSimulator.SECOND);
        assertThat(failureOf(query.get(0).outcome())).hasMessageContaining("deadline of 7 s");
    }

    @Test
    void aFrozenPeerIsNamedAfterThirtySecondsByDefault() {
        open(node -> {}, QueryOptions.defaults());

        cluster.hosts.get(1).unplug();

        simulator.runUntil(query.get(0).outcome()::isDone, 60 * EventSimulator.SECOND);
        assertThat(simulator.now()).isBetween(29 * EventSimulator.SECOND, 31 * EventSimulator.SECOND);
        assertThat(failureOf(query.get(0).outcome()))
                .returns(Kind.PEER_LOST, ExchangeException::kind)
                .hasMessageContaining("Lost node-1:1");
    }

    @Test
    void aPeerThatRestartsFailsItsOldQueryAndServesNewOnes() {
        open(node -> {}, QueryOptions.defaults());
        List<Address> members = cluster.addresses();
        cluster.hosts.get(1).kill();
        pass(EventSimulator.SECOND);
        Query waiting = cluster.nodes.get(0).openQuery("next", members);

        Query restarted = cluster.add(node -> node.listen(members.get(1))).openQuery("next", members);

        CompletableFuture<Void> both = CompletableFuture.allOf(waiting.finishAsync(), restarted.finishAsync());
        pass(EventSimulator.SECOND);
        assertThat(both).isCompleted();
        assertThat(query.get(0).outcome()).isDone();
        assertThat(failureOf(query.get(0).outcome())).hasMessageContaining("Lost node-1:1: it has restarted");
    }
}
