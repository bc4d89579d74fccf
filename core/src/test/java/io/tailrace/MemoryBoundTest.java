package io.tailrace;

import static io.tailrace.testing.Cluster.await;
import static io.tailrace.testing.Cluster.failureOf;
import static io.tailrace.testing.Cluster.keysOf;
import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufAllocatorMetricProvider;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import io.tailrace.testing.Columns;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.ViewVarCharVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ways in which other exchanges have outgrown their memory, or leaked it. */
class MemoryBoundTest extends ClusterFixture {
    private static final long MIB = 1 << 20;
    private static final long ENDLESS = Long.MAX_VALUE;

    @Test
    void thirtyTwoStalledReceiversOfEightExchangesStayWithinTheirNodeWithNettysMemory() throws Exception {
        start(1);
        try (BufferAllocator counted = cluster.allocator.newChildAllocator("stalled", 0, Long.MAX_VALUE)) {
            Node stalled = cluster.add(node -> node.allocator(counted).memoryLimitBytes(32 * MIB));
            long nettyBefore = nettyBytes();
            List<Query> query = cluster.query();
            List<Future<Void>> senders = new ArrayList<>();
            for (int number = 0; number < 8; number++) {
                Exchange exchange = Exchange.builder("x" + number, Cluster.KEYS)
                        .partitioning(Partitioning.hash("k"))
                        .senders(cluster.addresses(0))
                        .receivers(cluster.addresses(1, 1, 1, 1))
                        .compression(Compression.NONE)
                        .build();
                IntStream.range(0, 4).forEach(receiver -> query.get(1).openReceiver(exchange, receiver));
                senders.add(cluster.send(query.get(0).openSink(exchange, 0), 0, ENDLESS));
            }

            await(
                    "every receiver is full",
                    () -> query.get(1).profile().exchanges().stream()
                            .flatMap(exchange -> exchange.receivers().stream())
                            .allMatch(receiver -> receiver.counters().get(Counter.CREDIT_WITHHELD_COUNT) > 0));

            assertThat(stalled.metric(NodeMetric.BUFFERED_BYTES)).isGreaterThan(4 * MIB);
            assertThat(counted.getPeakMemoryAllocation() + nettyBytes() - nettyBefore)
                    .isLessThanOrEqualTo(32 * MIB);
            assertThat(senders).noneMatch(Future::isDone);
            stalled.close();
        }
    }

    private static long nettyBytes() {
        return ((ByteBufAllocatorMetricProvider) ByteBufAllocator.DEFAULT)
                .metric()
                .usedDirectMemory();
    }

    @Test
    void threeHundredSendersShareSixteenMebibytes() throws Exception {
        start(1, node -> node.memoryLimitBytes(4096 * MIB));
        Exchange exchange = Exchange.builder("x", Cluster.KEYS)
                .partitioning(Partitioning.gather())
                .senders(Collections.nCopies(300, cluster.node(0).address()))
                .receivers(List.of(
                        cluster.add(node -> node.memoryLimitBytes(80 * MIB)).address()))
                .receiverBufferBytes(16 * MIB)
                .sinkBufferBytes(2 * MIB)
                .compression(Compression.NONE)
                .build();
        List<Query> query = cluster.query();
        Source source = query.get(1).openReceiver(exchange, 0).source(0);
        for (int sender = 0; sender < 300; sender++) {
            Sink sink = query.get(0).openSink(exchange, sender);
            sink.write(cluster.range(sender * 20_000L, 20_000));
            var unused = sink.finishAsync();
        }
        await("the receiver is full", () -> total(query.get(1)).get(Counter.CREDIT_WITHHELD_COUNT) > 0);

        long sum = 0;
        for (Batch next = source.take(); next != null; next = source.take()) {
            try (Batch batch = next) {
                sum += IntStream.range(0, batch.rowCount())
                        .mapToLong(((BigIntVector) batch.root().getVector(0))::get)
                        .sum();
            }
        }

        assertThat(sum).isEqualTo(LongStream.range(0, 6_000_000).sum());
        assertThat(total(query.get(1)).get(Counter.PEAK_BUFFERED_BYTES)).isBetween(MIB, 16 * MIB);
        assertThat(query.get(1).allocator().getPeakMemoryAllocation()).isLessThan(17 * MIB);
        Cluster.finish(query);
    }

    private static Counters total(Query member) {
        return member.profile().exchange("x").total();
    }

    @Test
    void aSinkStaysWithinItsLimitWhateverTheFanOut() throws Exception {
        start(2);
        Exchange exchange = cluster.keys(Partitioning.hash("k"), on(0), 1)
                .driversPerReceiver(2000)
                .sinkBufferBytes(256 << 10)
                .build();
        List<Query> query = cluster.query();
        Receiver receiver = query.get(1).openReceiver(exchange, 0);

        cluster.send(query.get(0).openSink(exchange, 0), 0, 20_000).get();

        assertThat(query.get(0).allocator().getPeakMemoryAllocation()).isLessThanOrEqualTo(256 << 10);
        long rows = 0;
        for (int driver = 0; driver < 2000; driver++) {
            rows += keysOf(receiver.source(driver)).size();
        }
        assertThat(rows).isEqualTo(20_000);
        Cluster.finish(query);
    }

    @Test
    void aThousandCancelsAndInterruptsAtRandomPointsLeakNothing() throws Exception {
        start(2);
        Exchange exchange = cluster.keys(Partitioning.hash("k"), on(0, 1), 0, 1)
                .receiverBufferBytes(128 << 10)
                .sinkBufferBytes(128 << 10)
                .build();
        Random random = new Random(3);
        for (int round = 0; round < 1000; round++) {
            List<Query> query = cluster.query();
            List<Source> sources = IntStream.range(0, 2)
                    .mapToObj(
                            rank -> query.get(rank).openReceiver(exchange, rank).source(0))
                    .toList();
            List<Sink> sinks = IntStream.range(0, 2)
                    .mapToObj(rank -> query.get(rank).openSink(exchange, rank))
                    .toList();
            List<Future<?>> drivers = new ArrayList<>();
            sinks.forEach(sink -> drivers.add(cluster.send(sink, 0, ENDLESS)));
            drivers.add(cluster.async(() -> keysOf(sources.get(0))));
            for (int batches = random.nextInt(4); batches > 0; batches--) {
                sources.get(1).take().close();
            }

            int victim = random.nextInt(2);
            switch (random.nextInt(3)) {
                case 0 -> query.get(victim).cancel("enough");
                case 1 -> query.get(victim).close();
                default -> {
                    drivers.remove(victim).cancel(true);
                    sinks.get(victim).close();
                }
            }

            drivers.forEach(driver -> assertThat(failureOf(driver).kind()).isIn(Kind.CANCELLED, Kind.FAILED));
            query.forEach(Query::close);
        }
        await(
                "all memory is back",
                () -> cluster.node(0).metric(NodeMetric.MEMORY_BYTES)
                                + cluster.node(1).metric(NodeMetric.MEMORY_BYTES)
                                + cluster.allocator.getAllocatedMemory()
                        == 0);
    }

    @Test
    void viewsSplitTwoHundredWaysCarryOnlyTheirOwnBytes() throws Exception {
        start(2);
        Exchange exchange = strings(ArrowType.Utf8View.INSTANCE)
                .driversPerReceiver(200)
                .compression(Compression.NONE)
                .build();
        List<Query> query = cluster.query();
        Receiver receiver = query.get(1).openReceiver(exchange, 0);
        Sink sink = query.get(0).openSink(exchange, 0);

        sink.write(Columns.batch(
                Columns.fill(new ViewVarCharVector("s", cluster.allocator), 20_000, row -> "%0100d".formatted(row))));
        sink.finish();

        assertThat(cluster.node(0).metric(NodeMetric.TOTAL_SENT_BYTES))
                .isBetween(20_000L * 116, 20_000L * 116 * 13 / 10);
        receiver.close();
        Cluster.finish(query);
    }

    private Exchange.Builder strings(ArrowType type) {
        return Exchange.builder("x", new Schema(List.of(Field.nullable("s", type))))
                .partitioning(Partitioning.hash("s"))
                .senders(cluster.addresses(0))
                .receivers(cluster.addresses(1));
    }

    @Test
    void moreThanTwoGibibytesOfStringsUnderOneKeyAreCutIntoBatchesByBytes() throws Exception {
        start(2);
        Exchange exchange =
                strings(ArrowType.Utf8.INSTANCE).receivers(cluster.addresses(0)).build();
        List<Query> query = cluster.query();
        Source source = query.get(0).openReceiver(exchange, 0).source(0);
        Sink sink = query.get(0).openSink(exchange, 0);
        var unused = cluster.async(() -> {
            try (Batch batch = Columns.batch(Columns.strings(cluster.allocator, "s", 10, row -> "x".repeat(600_000)))) {
                for (int repeat = 0; repeat < 400; repeat++) {
                    sink.write(batch.root());
                }
            }
            sink.finish();
            return null;
        });

        long bytes = 0;
        for (Batch next = source.take(); next != null; next = source.take()) {
            try (Batch batch = next) {
                assertThat(batch.rowCount()).isOne();
                bytes += ((VarCharVector) batch.root().getVector(0)).getValueLength(0);
            }
        }

        assertThat(bytes).isEqualTo(4000L * 600_000).isGreaterThan(Integer.MAX_VALUE);
        Cluster.finish(query);
    }

    @Test
    void aRowOverTheStatedSizeFailsTheQueryAndNamesTheSetting() {
        start(2);
        Exchange exchange =
                strings(ArrowType.Utf8.INSTANCE).maxRowBytes(1 << 20).build();
        List<Query> query = cluster.query();
        Sink sink = query.get(0).openSink(exchange, 0);

        assertThatThrownBy(() ->
                        sink.write(Columns.batch(Columns.strings(cluster.allocator, "s", "x".repeat(2 << 20)))))
                .hasMessageContaining("maxRowBytes");

        assertThat(failureOf(query.get(1).outcome()).kind()).isEqualTo(Kind.MEMORY);
    }

    @Test
    void aConsumerMayKeepItsBatchesUntilItsQueryReachesItsLimitAndFailsAlone() throws Exception {
        start(2);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 1)
                .receiverBufferBytes(256 << 10)
                .build();
        List<Query> greedy =
                cluster.query(QueryOptions.builder().memoryLimitBytes(8 * MIB).build());
        List<Query> modest = cluster.query();
        Future<Void> sent = cluster.send(greedy.get(0).openSink(exchange, 0), 0, ENDLESS);
        var unused = cluster.send(modest.get(0).openSink(exchange, 0), 0, 200_000);
        Source source = greedy.get(1).openReceiver(exchange, 0).source(0);
        List<Batch> kept = new ArrayList<>();

        assertThatThrownBy(() -> {
                    while (kept.size() < 10_000) {
                        kept.add(source.take());
                    }
                })
                .hasMessageContaining("needs more than its memory limit");

        assertThat(greedy.get(1).allocator().getPeakMemoryAllocation()).isBetween(7 * MIB, 8 * MIB + 4096);
        assertThat(failureOf(sent).kind()).isEqualTo(Kind.MEMORY);
        greedy.forEach(Query::close);
        assertThat(((BigIntVector) kept.get(0).root().getVector(0)).get(5))
                .as("a batch outlives its query")
                .isEqualTo(5);
        kept.forEach(Batch::close);
        assertThat(keysOf(modest.get(1).openReceiver(exchange, 0).source(0))).isEqualTo(upTo(200_000));
        Cluster.finish(modest);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void hugeRowsThatAConsumerKeepsCountTowardItsLimitToo(int receiverRank) {
        start(2);
        Exchange exchange = strings(ArrowType.Utf8.INSTANCE)
                .receivers(cluster.addresses(receiverRank))
                .build();
        List<Query> query =
                cluster.query(QueryOptions.builder().memoryLimitBytes(64 * MIB).build());
        Source source = query.get(receiverRank).openReceiver(exchange, 0).source(0);
        Sink sink = query.get(0).openSink(exchange, 0);
        List<Batch> kept = new ArrayList<>();

        assertThatThrownBy(() -> {
                    while (kept.size() < 30) {
                        sink.write(Columns.batch(Columns.strings(cluster.allocator, "s", "x".repeat(3 << 20))));
                        kept.add(source.take());
                    }
                })
                .hasMessageContaining("needs more than its memory limit");

        assertThat(kept).hasSizeBetween(10, 21);
        kept.forEach(Batch::close);
    }

    @Test
    void aReceiverThatCannotHaveItsMinimumIsRefusedWithTheAmountAndItsPeerLearnsWhy() {
        start(1);
        cluster.add(node -> node.memoryLimitBytes(100_000));
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 1).build();
        List<Query> query = cluster.query();

        assertThatThrownBy(() -> query.get(1).openReceiver(exchange, 0))
                .hasMessageContaining("needs at least 524288 bytes");
        query.get(1).close();

        assertThat(failureOf(query.get(0).outcome())).hasMessageContaining("needs at least 524288 bytes");
    }

    @Test
    void aWholeBatchPassesThroughWithNoCopy() throws Exception {
        start(1);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 0).build();
        Query query = cluster.query().get(0);
        Source source = query.openReceiver(exchange, 0).source(0);
        Sink sink = query.openSink(exchange, 0);
        Batch written = cluster.range(0, 4000);
        long address = written.root().getVector(0).getDataBufferAddress();

        sink.write(written);

        try (Batch taken = source.take()) {
            assertThat(taken.root().getVector(0).getDataBufferAddress()).isEqualTo(address);
        }
        assertThat(cluster.node(0).metric(NodeMetric.TOTAL_SENT_BYTES)).isZero();
        sink.finish();
        query.finish();
    }
}
