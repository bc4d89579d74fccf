package io.tailrace;

import static io.tailrace.testing.Cluster.await;
import static io.tailrace.testing.Cluster.failureOf;
import static io.tailrace.testing.Cluster.keysOf;
import static io.tailrace.testing.Cluster.on;
import static io.tailrace.testing.Cluster.rowsOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.Counter;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import io.tailrace.testing.Columns;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ways in which other exchanges have hung. */
class NoHangTest extends ClusterFixture {
    private static final long ENDLESS = Long.MAX_VALUE;

    private static Exchange smallest(Exchange.Builder exchange) {
        return exchange.receiverBufferBytes(4 << 10).sinkBufferBytes(4 << 10).build();
    }

    @Test
    void aCancelThatRacesAnArrivalReleasesTheSenderAndTheMemory() throws Exception {
        start(2);
        Exchange exchange = smallest(cluster.keys(Partitioning.gather(), on(0, 1), 1));
        Random random = new Random(1);
        for (int round = 0; round < 2000; round++) {
            List<Query> query = cluster.query();
            Source source = query.get(1).openReceiver(exchange, 0).source(0);
            Future<Void> remote = cluster.send(query.get(0).openSink(exchange, 0), 0, ENDLESS);
            Future<Void> local = cluster.send(query.get(1).openSink(exchange, 1), 0, ENDLESS);
            for (int batches = random.nextInt(6); batches > 0; batches--) {
                source.take().close();
            }

            query.get(random.nextInt(2)).cancel("enough");

            assertThat(failureOf(remote).kind()).isEqualTo(Kind.CANCELLED);
            assertThat(failureOf(local).kind()).isEqualTo(Kind.CANCELLED);
            query.forEach(Query::close);
        }
        await(
                "all memory is back",
                () -> cluster.node(0).metric(NodeMetric.MEMORY_BYTES)
                                + cluster.node(1).metric(NodeMetric.MEMORY_BYTES)
                        == 0);
    }

    @Test
    void aLaneThatClosesWhileBatchesArriveDoesNotHoldUpTheOthers() throws Exception {
        start(2);
        Exchange exchange = smallest(
                cluster.keys(byParity(), on(0, 1), 1).driversPerReceiver(2).driverLevel(true));
        Random random = new Random(2);
        for (int round = 0; round < 300; round++) {
            List<Query> query = cluster.query();
            Receiver receiver = query.get(1).openReceiver(exchange, 0);
            Future<Void> remote = cluster.send(query.get(0).openSink(exchange, 0), 0, 2000);
            Future<Void> local = cluster.send(query.get(1).openSink(exchange, 1), 2000, 2000);
            Future<List<Long>> odd = cluster.async(() -> keysOf(receiver.source(1)));

            for (int batches = random.nextInt(5); batches > 0; batches--) {
                receiver.source(0).take().close();
            }
            receiver.source(0).close();

            assertThat(odd.get()).hasSize(2000).doesNotHaveDuplicates();
            remote.get();
            local.get();
            Cluster.finish(query);
        }
    }

    private static Partitioning byParity() {
        return Partitioning.custom("parity", (batch, dictionaries, partitions, out) -> {
            for (int row = 0; row < batch.getRowCount(); row++) {
                out[row] = (int) ((BigIntVector) batch.getVector(0)).get(row) & 1;
            }
        });
    }

    @Test
    void rowsLargerThanTheWholeBufferAllArriveWhileOneSenderEndsEarly() throws Exception {
        start(2);
        Exchange exchange =
                smallest(Exchange.builder("x", new Schema(List.of(Field.nullable("s", ArrowType.Utf8.INSTANCE))))
                        .partitioning(Partitioning.gather())
                        .senders(cluster.addresses(0, 0, 1))
                        .receivers(cluster.addresses(1)));
        List<Query> query = cluster.query();
        Source source = query.get(1).openReceiver(exchange, 0).source(0);
        for (int sender = 0; sender < 3; sender++) {
            Sink sink = query.get(sender / 2).openSink(exchange, sender);
            int rows = sender == 0 ? 1 : 50;
            String prefix = sender + "x".repeat(20_000);
            var unused = cluster.async(() -> {
                sink.write(Columns.batch(Columns.strings(cluster.allocator, "s", rows, row -> prefix + row)));
                sink.finish();
                return null;
            });
        }

        assertThat(rowsOf(source)).hasSize(101).doesNotHaveDuplicates();
        Cluster.finish(query);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void closingAFullReceiverReleasesItsSinkAndStopsItsInput(int receiverRank) throws Exception {
        start(2);
        Exchange exchange = smallest(cluster.keys(Partitioning.gather(), on(0), receiverRank));
        List<Query> query = cluster.query();
        Receiver receiver = query.get(receiverRank).openReceiver(exchange, 0);
        Sink sink = query.get(0).openSink(exchange, 0);
        Future<Void> sent = cluster.send(sink, 0, ENDLESS);
        await("the receiver is full", () -> count(query.get(receiverRank), Counter.CREDIT_WITHHELD_COUNT) > 0);
        assertThat(sink.stopped()).isNotDone();

        receiver.close();

        sent.get();
        sink.stopped().get();
        Cluster.finish(query);
    }

    private static long count(Query member, Counter counter) {
        return member.profile().exchange("x").total().get(counter);
    }

    @Test
    void aSenderThatOpensAfterItsReceiverHasLeftIsStoppedWithoutError() throws Exception {
        start(2);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 1).build();
        try (Query first = cluster.node(1).openQuery("q", cluster.addresses())) {
            first.openReceiver(exchange, 0).close();
        }

        try (Query late = cluster.node(0).openQuery("q", cluster.addresses())) {
            cluster.send(late.openSink(exchange, 0), 0, ENDLESS).get();
            late.finish();
            assertThat(count(late, Counter.ROWS_DROPPED)).isEqualTo(count(late, Counter.ROWS_SENT));
        }
    }

    @Test
    void aFullReceiverDoesNotHoldUpAnotherOnTheSameConnection() throws Exception {
        start(2);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 1).build();
        List<Query> stuck = cluster.query();
        stuck.get(1).openReceiver(exchange, 0);
        Future<Void> endless = cluster.send(stuck.get(0).openSink(exchange, 0), 0, ENDLESS);
        await("the receiver is full", () -> count(stuck.get(1), Counter.CREDIT_WITHHELD_COUNT) > 0);
        List<Query> query = cluster.query();

        var unused = cluster.send(query.get(0).openSink(exchange, 0), 0, 200_000);

        assertThat(keysOf(query.get(1).openReceiver(exchange, 0).source(0))).isEqualTo(upTo(200_000));
        assertThat(cluster.node(0).metric(NodeMetric.CONNECTIONS)).isEqualTo(2);
        assertThat(endless).isNotDone();
        Cluster.finish(query);
    }

    @Test
    void threeChainedExchangesFinishOnTheSmallestNodeBudget() throws Exception {
        long limit = 64 << 10;
        while (!chainRuns(limit)) {
            cluster.close();
            limit += limit / 8;
        }
        assertThat(limit).as("smaller budgets were refused").isBetween(65L << 10, 4L << 20);
    }

    /** Returns false if a sender or a receiver is refused as it opens. Once all have opened, they must finish. */
    private boolean chainRuns(long limit) throws Exception {
        start(1, node -> node.memoryLimitBytes(limit));
        Query query = cluster.query().get(0);
        List<Sink> sinks = new ArrayList<>();
        List<Source> sources = new ArrayList<>();
        try {
            for (String name : List.of("a", "b", "c")) {
                Exchange exchange = Exchange.builder(name, Cluster.KEYS)
                        .partitioning(Partitioning.gather())
                        .senders(cluster.addresses())
                        .receivers(cluster.addresses())
                        .build();
                sources.add(query.openReceiver(exchange, 0).source(0));
                sinks.add(query.openSink(exchange, 0));
            }
        } catch (ExchangeException e) {
            assertThat(e).hasMessageContaining("needs at least");
            return false;
        }
        var first = cluster.send(sinks.get(0), 0, 500_000);
        var second = cluster.async(() -> relay(sources.get(0), sinks.get(1)));
        var third = cluster.async(() -> relay(sources.get(1), sinks.get(2)));
        assertThat(keysOf(sources.get(2))).isEqualTo(upTo(500_000));
        for (Future<Void> stage : List.of(first, second, third)) {
            stage.get();
        }
        query.finish();
        return true;
    }

    private static Void relay(Source source, Sink sink) throws InterruptedException {
        for (Batch batch = source.take(); batch != null; batch = source.take()) {
            sink.write(batch);
        }
        sink.finish();
        return null;
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void oneRowFromAProducerThatGoesQuietArrives(int receiverRank) throws Exception {
        start(2);
        Exchange exchange =
                cluster.keys(Partitioning.hash("k"), on(0), receiverRank).build();
        List<Query> query = cluster.query();
        Source source = query.get(receiverRank).openReceiver(exchange, 0).source(0);
        Sink sink = query.get(0).openSink(exchange, 0);

        sink.write(cluster.range(0, 1));

        try (Batch batch = source.take()) {
            assertThat(batch.rowCount()).isOne();
        }
        sink.finish();
        Cluster.finish(query);
    }

    @Test
    void theRestOfAnOfferedBatchArrivesThoughItsProducerNeverComesBack() throws Exception {
        start(2);
        Exchange exchange = smallest(cluster.keys(Partitioning.gather(), on(0), 1));
        List<Query> query = cluster.query();
        Sink sink = query.get(0).openSink(exchange, 0);
        assertThat(sink.offer(cluster.range(0, 5000))).isTrue();
        assertThat(sink.ready()).isNotDone();

        Source source = query.get(1).openReceiver(exchange, 0).source(0);

        for (int rows = 0; rows < 5000; ) {
            try (Batch batch = source.take()) {
                rows += batch.rowCount();
            }
        }
        sink.finish();
        Cluster.finish(query);
    }

    @Test
    void closingASourceFromAnotherThreadWakesItsReader() throws Exception {
        start(1);
        Query query = cluster.query().get(0);
        Source source = query.openReceiver(
                        cluster.keys(Partitioning.gather(), on(0), 0).build(), 0)
                .source(0);
        CompletableFuture<Void> ready = source.ready();
        Future<Batch> taken = cluster.async(source::take);

        source.close();

        assertThat(taken.get()).isNull();
        assertThat(ready).isDone();
    }
}
