package io.tailrace;

import static io.tailrace.testing.Cluster.failureOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.concurrent.Clock;
import io.tailrace.internal.concurrent.SystemClock;
import io.tailrace.internal.transport.netty.NettyTransport;
import io.tailrace.profile.Counter;
import io.tailrace.simulation.EventSimulator;
import io.tailrace.simulation.NetworkFaults;
import io.tailrace.simulation.SimulatedNetwork;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Columns;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.Test;

/** Timers, flushes and connections go on although other work on the node throws or blocks. */
class BackgroundWorkTest {
    @Test
    void timeLimitsStillHoldAfterOneCheckOfThemHasThrown() {
        EventSimulator simulator = new EventSimulator(new Random(1));
        FailingClock clock = new FailingClock(simulator.newClock(), new AtomicBoolean());
        SimulatedNetwork.Host host = new SimulatedNetwork(simulator, NetworkFaults.none()).newHost();
        try (Node node = Node.builder().listen(new Address("node", 1)).start(clock, (unused, meters) -> host)) {
            QueryOptions options =
                    QueryOptions.builder().startTimeout(Duration.ofSeconds(5)).build();
            Query query = node.openQuery("q", List.of(node.address()), options);
            query.openSink(local(node, Partitioning.gather()), 0);

            clock.failsOnce().set(true);
            assertThatThrownBy(() -> simulator.runUntil(() -> false, EventSimulator.SECOND))
                    .hasMessage("the clock failed");

            assertThat(simulator.runUntil(query.outcome()::isDone, 10 * EventSimulator.SECOND))
                    .isTrue();
            assertThat(failureOf(query.outcome()).kind()).isEqualTo(Kind.TIMED_OUT);
        }
    }

    @Test
    void aNodeConnectsWhileAllItsBackgroundWorkersAreBusy() {
        SystemClock clock = new SystemClock();
        CompletableFuture<Void> released = new CompletableFuture<>();
        for (int i = 0; i < Runtime.getRuntime().availableProcessors() + 4; i++) {
            clock.offload(released::join);
        }
        try (Node busy = Node.builder().start(clock, (unused, meters) -> new NettyTransport(null, 1, null, meters));
                Node other = Node.builder().start()) {
            try {
                List<Address> members = List.of(busy.address(), other.address());
                var unused = busy.openQuery("q", members).allGatherAsync("g", new byte[1]);

                assertThat(other.openQuery("q", members).allGatherAsync("g", new byte[1]))
                        .succeedsWithin(20, TimeUnit.SECONDS);
            } finally {
                released.complete(null);
            }
        }
    }

    @Test
    void earlierRowsAreFlushedWhileAPartitionFunctionRuns() {
        try (SimulatedCluster cluster = new SimulatedCluster(new Random(1), NetworkFaults.none())) {
            Node node = cluster.add(settings -> {});
            Query query = node.openQuery("q", cluster.addresses());
            AtomicBoolean flushed = new AtomicBoolean();
            Exchange exchange = local(node, calling(rows -> {
                if (rows == 2) {
                    flushed.set(cluster.simulator.runUntil(() -> rowsSent(query) == 1, EventSimulator.SECOND));
                }
            }));
            query.openReceiver(exchange, 0);
            Sink sink = query.openSink(exchange, 0);

            assertThat(sink.offer(keys(cluster, 1))).isTrue();
            assertThat(sink.offer(keys(cluster, 2))).isTrue();

            assertThat(flushed).isTrue();
        }
    }

    @Test
    void aCancelDoesNotFreeTheBatchThatAPartitionFunctionIsReading() {
        try (SimulatedCluster cluster = new SimulatedCluster(new Random(1), NetworkFaults.none())) {
            Node node = cluster.add(settings -> {});
            Query query = node.openQuery("q", cluster.addresses());
            Batch batch = keys(cluster, 3);
            AtomicBoolean intact = new AtomicBoolean();
            Exchange exchange = local(node, calling(rows -> {
                query.cancel("the test says so");
                intact.set(batch.root().getVector(0).getValueCount() == 3);
            }));
            Sink sink = query.openSink(exchange, 0);

            assertThatThrownBy(() -> sink.offer(batch)).hasMessageContaining("the test says so");

            assertThat(intact).isTrue();
        }
    }

    private static Exchange local(Node node, Partitioning partitioning) {
        return Exchange.builder("x", Cluster.KEYS)
                .partitioning(partitioning)
                .senders(List.of(node.address()))
                .receivers(List.of(node.address()))
                .build();
    }

    /** Sends every row to partition 0, after telling the callback how many rows the batch has. */
    private static Partitioning calling(IntConsumer callback) {
        return Partitioning.custom("zero", (batch, dictionaries, partitions, out) -> {
            callback.accept(batch.getRowCount());
            Arrays.fill(out, 0);
        });
    }

    private static Batch keys(SimulatedCluster cluster, int rows) {
        return Columns.batch(Columns.longs(cluster.allocator, "k", rows, row -> row));
    }

    private static long rowsSent(Query query) {
        return query.profile().exchange("x").total().get(Counter.ROWS_SENT);
    }

    private record FailingClock(Clock real, AtomicBoolean failsOnce) implements Clock {
        @Override
        public long nanoTime() {
            if (failsOnce.getAndSet(false)) {
                throw new IllegalStateException("the clock failed");
            }
            return real.nanoTime();
        }

        @Override
        public Timer schedule(Runnable task, long delayNanos) {
            return real.schedule(task, delayNanos);
        }

        @Override
        public void offload(Runnable task) {
            real.offload(task);
        }

        @Override
        public void await(CompletableFuture<?> future, long limitNanos) throws InterruptedException {
            real.await(future, limitNanos);
        }

        @Override
        public void close() {
            real.close();
        }
    }
}
