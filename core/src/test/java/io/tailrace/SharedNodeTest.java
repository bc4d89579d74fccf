package io.tailrace;

import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.pipeline.DriverExecutor;
import io.tailrace.profile.Counter;
import io.tailrace.simulation.EventSimulator;
import io.tailrace.simulation.NetworkFaults;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import io.tailrace.testing.Columns;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.vector.BigIntVector;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Many queries on one node: minimums, buffers that grow back, draining, and what the node remembers and records. */
class SharedNodeTest extends ClusterFixture {
    private static final QueryOptions SMALL =
            QueryOptions.builder().minMemoryBytes(1 << 20).build();

    @Test
    void aHundredSmallQueriesWithAMinimumFinishBesideGreedyOnes() throws Exception {
        start(1, node -> node.memoryLimitBytes(16 << 20));
        Exchange exchange =
                cluster.keys(Partitioning.gather(), on(0), 0).batchRows(1024).build();
        List<ArrowBuf> hoard = new ArrayList<>();
        Query first = cluster.query().get(0);
        takeAll(first, hoard);
        var unused = first.outcome().whenComplete((ignored, failure) -> free(hoard));

        for (int wave = 0; wave < 10; wave++) {
            List<Query> small =
                    Stream.generate(() -> cluster.query(SMALL).get(0)).limit(10).toList();
            Query greedy = cluster.query().get(0);
            OutOfMemoryException full = takeAll(greedy, hoard);
            for (Query query : small) {
                Source source = query.openReceiver(exchange, 0).source(0);
                Future<Void> sent = cluster.send(query.openSink(exchange, 0), 0, 20_000);
                assertThat(Cluster.keysOf(source).size()).isEqualTo(20_000);
                sent.get();
                takeAll(greedy, hoard);
                Cluster.finish(List.of(query));
                takeAll(greedy, hoard);
            }
            greedy.fail(full);
            assertThat(Cluster.failureOf(greedy.outcome())).hasMessageContaining("its node's memory limit");
            free(hoard);
            greedy.close();
        }
        assertThat(Cluster.failureOf(first.outcome())).hasMessageContaining("beyond its minimum");
    }

    @CanIgnoreReturnValue
    private static OutOfMemoryException takeAll(Query query, List<ArrowBuf> hoard) {
        while (true) {
            try {
                hoard.add(query.allocator().buffer(16 << 10));
            } catch (OutOfMemoryException full) {
                return full;
            }
        }
    }

    private static void free(List<ArrowBuf> hoard) {
        hoard.forEach(ArrowBuf::close);
        hoard.clear();
    }

    @Test
    void aMinimumThatOtherMinimumsLeaveNoRoomForIsRefusedAndFailsNobody() {
        start(1, node -> node.memoryLimitBytes(2 << 20));
        Query first = cluster.query(SMALL).get(0);

        assertThatThrownBy(() -> cluster.query(SMALL))
                .isInstanceOf(ExchangeException.class)
                .hasMessageContaining("needs a minimum of 1048576")
                .hasMessageContaining("minimums of other queries leave 917504");
        assertThat(first.outcome()).isNotDone();
    }

    @Test
    void aQueryThatHasSucceededButIsStillOpenDoesNotShieldAGreedyOne() throws Exception {
        start(1, node -> node.memoryLimitBytes(16 << 20));
        Query finished = cluster.query().get(0);
        Query greedy = cluster.query().get(0);
        List<ArrowBuf> hoard = new ArrayList<>();
        try (ArrowBuf result = finished.allocator().buffer(8 << 20)) {
            finished.finish();
            takeAll(greedy, hoard);
            var unused = greedy.outcome().whenComplete((ignored, failure) -> free(hoard));

            cluster.query(SMALL);

            assertThat(Cluster.failureOf(greedy.outcome())).hasMessageContaining("beyond its minimum");
            assertThat(finished.allocator().getAllocatedMemory()).isEqualTo(result.capacity());
        }
    }

    @Test
    void noQueryIsFailedForMemoryThatAClosingOneIsAboutToReturn() {
        start(1, node -> node.memoryLimitBytes(16 << 20));
        Query closing = cluster.query().get(0);
        Query bystander = cluster.query().get(0);
        ArrowBuf leaving = closing.allocator().buffer(8 << 20);
        List<ArrowBuf> hoard = new ArrayList<>();
        takeAll(bystander, hoard);
        QueryOptions impatient = QueryOptions.builder()
                .minMemoryBytes(1 << 20)
                .startTimeout(Duration.ofMillis(10))
                .build();
        // This runs within close(), when the query is no longer open and has not yet given up its allocator.
        CompletableFuture<?> opened = closing.outcome().thenRun(() -> cluster.query(impatient));

        closing.close();

        leaving.close();
        free(hoard);
        assertThat(bystander.outcome()).isNotDone();
        assertThat(Cluster.failureOf(opened)).hasMessageContaining("still held by queries that have ended");
    }

    @Test
    void aSenderThatOpenedSmallTakesMoreOnceTheBurstIsOverAndSendsEachRowOnce() throws Exception {
        for (Partitioning partitioning :
                List.of(Partitioning.hash("k"), Partitioning.replicateNullsAndAny(Partitioning.hash("k")))) {
            Random random = new Random(0);
            try (SimulatedCluster simulated = new SimulatedCluster(random, NetworkFaults.random(random))) {
                Node node = simulated.add(settings -> settings.memoryLimitBytes(64 << 20));
                Exchange exchange = Exchange.builder("x", Cluster.KEYS)
                        .partitioning(partitioning)
                        .senders(simulated.addresses())
                        .receivers(simulated.addresses())
                        .driversPerReceiver(2)
                        .build();
                List<Query> burst = IntStream.range(0, 12)
                        .mapToObj(id -> node.openQuery("burst " + id, simulated.addresses()))
                        .toList();
                burst.forEach(query -> query.openReceiver(exchange, 0));
                Query query = node.openQuery("q", simulated.addresses());
                Sink sink = query.openSink(exchange, 0);
                long whileSmall = fill(sink, 0, simulated);

                burst.forEach(Query::close);
                simulated.simulator.runUntil(() -> false, 2 * EventSimulator.SECOND);
                long rows = fill(sink, whileSmall, simulated);

                assertThat(rows).isGreaterThan(4 * whileSmall);
                Receiver receiver = query.openReceiver(exchange, 0);
                CompletableFuture<Void> sent = sink.finishAsync();
                List<Source> sources = List.of(receiver.source(0), receiver.source(1));
                BitSet seen = new BitSet();
                List<Long> repeated = new ArrayList<>();
                simulated.simulator.runUntil(
                        () -> {
                            sources.forEach(source -> readAvailable(source, seen, repeated));
                            return sent.isDone() && sources.stream().allMatch(Source::isFinished);
                        },
                        10 * EventSimulator.SECOND);
                assertThat(seen.cardinality()).isEqualTo(rows);
                assertThat(repeated).isEqualTo(partitioning instanceof Partitioning.Hash ? List.of() : List.of(0L));
            }
        }
    }

    /** Offers the keys from {@code first} on until the sink is full, and returns the next key. */
    private static long fill(Sink sink, long first, SimulatedCluster simulated) {
        for (long next = first; ; next += 4096) {
            long from = next;
            Batch batch = Columns.batch(Columns.longs(simulated.allocator, "k", 4096, row -> from + row));
            if (!sink.offer(batch)) {
                batch.close();
                return next;
            }
        }
    }

    private static void readAvailable(Source source, BitSet seen, List<Long> repeated) {
        for (Batch next = source.poll(); next != null; next = source.poll()) {
            try (Batch batch = next) {
                BigIntVector keys = (BigIntVector) batch.root().getVector(0);
                for (int row = 0; row < batch.rowCount(); row++) {
                    if (seen.get((int) keys.get(row))) {
                        repeated.add(keys.get(row));
                    }
                    seen.set((int) keys.get(row));
                }
            }
        }
    }

    @Test
    void aLateMemberLearnsOfAFailureThatManyOthersHaveFollowed() {
        Random random = new Random(0);
        try (SimulatedCluster simulated = new SimulatedCluster(random, NetworkFaults.random(random))) {
            Node coordinator = simulated.add(settings -> {});
            Node late = simulated.add(settings -> {});
            IntStream.range(0, 20).forEach(idle -> simulated.add(settings -> {}));
            QueryOptions options =
                    QueryOptions.builder().coordinator(coordinator.address()).build();
            for (int id = 0; id < 100; id++) {
                try (Query query = coordinator.openQuery("q" + id, simulated.addresses(), options)) {
                    query.fail(new ArithmeticException("division by zero"));
                }
            }
            simulated.simulator.runUntil(() -> false, 20 * EventSimulator.SECOND);

            CompletableFuture<Void> outcome =
                    late.openQuery("q0", simulated.addresses(), options).outcome();
            simulated.simulator.runUntil(outcome::isDone, 100 * EventSimulator.SECOND);

            assertThat(Cluster.failureOf(outcome)).hasMessageContaining("division by zero");
        }
    }

    @Test
    void buffersThatOpenedSmallGrowBackWhileRowsFlow() throws Exception {
        start(1, node -> node.memoryLimitBytes(64 << 20));
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 0).build();
        List<Query> burst =
                Stream.generate(() -> cluster.query().get(0)).limit(12).toList();
        burst.forEach(query -> query.openReceiver(exchange, 0));
        Query query = cluster.query(QueryOptions.builder()
                        .startTimeout(Duration.ofMillis(200))
                        .build())
                .get(0);
        Source source = query.openReceiver(exchange, 0).source(0);
        Future<Void> sent = cluster.send(query.openSink(exchange, 0), 0, 100_000);
        assertThat(query.profile().exchange("x").total().get(Counter.BUFFER_LIMIT_BYTES))
                .isLessThan(512 << 10);

        burst.forEach(Query::close);

        sent.get(); // That is 800 kB, of which nothing has been read.
        assertThat(Cluster.keysOf(source)).isEqualTo(upTo(100_000));
        Cluster.finish(List.of(query));
    }

    @Test
    void aDrainingNodeOpensNothingAndSaysWhenItsLastQueryHasEnded() throws Exception {
        start(1);
        List<Query> last = cluster.query();
        cluster.node(0).drain().cancel(true);
        CompletableFuture<Void> drained = cluster.node(0).drain();

        assertThatThrownBy(cluster::query).hasMessageContaining("draining");
        assertThat(drained).isNotDone();
        Cluster.finish(last);
        assertThat(drained).isCompleted();
    }

    @Test
    void aQueryThatADrainingNodeRefusesIsCancelledOnEarlierAndLaterMembers() {
        start(3);
        var unused = cluster.node(1).drain();
        QueryOptions coordinated =
                QueryOptions.builder().coordinator(cluster.node(0).address()).build();
        for (QueryOptions options : List.of(QueryOptions.defaults(), coordinated)) {
            String id = "with coordinator " + options.coordinator();
            Query earlier = cluster.node(0).openQuery(id, cluster.addresses(), options);
            assertThatThrownBy(() -> cluster.node(1).openQuery(id, cluster.addresses(), options))
                    .isInstanceOf(IllegalStateException.class);
            Query later = cluster.node(2).openQuery(id, cluster.addresses(), options);

            for (Query query : List.of(earlier, later)) {
                assertThat(Cluster.failureOf(query.outcome())).hasMessageContaining("the node is draining");
                assertThat(Cluster.failureOf(query.outcome()).originRank()).hasValue(1);
            }
        }
    }

    @Test
    void aClosedQueryIsRememberedForATimeHoweverManyFollow() {
        Random random = new Random(0);
        try (SimulatedCluster simulated = new SimulatedCluster(random, NetworkFaults.random(random))) {
            Node node = simulated.add(settings -> {});
            IntStream.range(0, 2000)
                    .forEach(id ->
                            node.openQuery("q" + id, simulated.addresses()).close());
            assertThatThrownBy(() -> node.openQuery("q0", simulated.addresses()))
                    .hasMessageContaining("used before");

            for (int id = 2000; id < 6000; id++) {
                if (id % 2000 == 0) {
                    simulated.simulator.runUntil(() -> false, 1000 * EventSimulator.SECOND);
                }
                node.openQuery("q" + id, simulated.addresses()).close();
            }

            node.openQuery("q0", simulated.addresses()).close();
        }
    }

    @Test
    void theFlightRecorderSeesQueriesWaitsAndSpills(@TempDir Path folder) throws Exception {
        start(1, node -> node.spill(folder, 1 << 30).spillDelay(Duration.ofMillis(50)));
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 0)
                .receiverBufferBytes(8192)
                .sinkBufferBytes(8192)
                .build();
        Path file = folder.resolve("recording.jfr");
        try (Recording recording = new Recording()) {
            recording.start();
            List<Query> query = cluster.query();
            Source source = query.get(0).openReceiver(exchange, 0).source(0);
            cluster.send(query.get(0).openSink(exchange, 0), 0, 5000).get();
            assertThat(Cluster.keysOf(source)).hasSize(5000);
            Cluster.finish(query);
            recording.dump(file);
        }

        assertThat(RecordingFile.readAllEvents(file))
                .filteredOn(event ->
                        event.hasField("query") && event.getString("query").equals("q1"))
                .map(event -> event.getEventType().getName())
                .contains("io.tailrace.Query", "io.tailrace.Wait", "io.tailrace.Spill");
    }

    @Test
    void anExecutorRunsOnTheThreadsOfItsFactory() {
        List<Thread> made = new ArrayList<>();
        DriverExecutor executor = new DriverExecutor(2, Duration.ofMillis(1), task -> {
            made.add(new Thread(task, "engine"));
            return made.get(made.size() - 1);
        });
        assertThat(made).hasSize(2).allMatch(Thread::isAlive);
        executor.close();
        assertThat(made).noneMatch(Thread::isAlive);
    }
}
