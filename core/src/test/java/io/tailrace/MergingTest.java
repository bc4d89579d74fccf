package io.tailrace;

import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.RangeSampler.FrequentKeys;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.Counter;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.spec.SortKey;
import io.tailrace.spec.SplitPoints;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Columns;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.arrow.vector.BigIntVector;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Merging receivers and sampled ranges, on real sockets. */
class MergingTest {
    private static final List<SortKey> BY_K = List.of(SortKey.ascending("k"));
    private static final int CROSSED_ROWS = 200_000;

    private static Exchange.Builder merging(Cluster cluster, int... senders) {
        return cluster.keys(Partitioning.gather(), senders, 0).mergeBy(BY_K);
    }

    @Test
    void reachingTheLimitStopsSendersThatWouldNeverEnd() throws Exception {
        try (Cluster cluster = new Cluster(2)) {
            Exchange exchange = merging(cluster, 0, 1).offset(20_000).limit(4).build();
            List<Query> query = cluster.query();
            Future<Void> local = cluster.send(query.get(0).openSink(exchange, 0), 0, Long.MAX_VALUE);
            Future<Void> remote = cluster.send(query.get(1).openSink(exchange, 1), 0, Long.MAX_VALUE);
            assertThat(Cluster.keysOf(query.get(0).openReceiver(exchange, 0).source(0)))
                    .containsExactly(10_000L, 10_000L, 10_001L, 10_001L);
            local.get();
            remote.get();
            Cluster.finish(query);
        }
    }

    @Test
    void aMergeOfNothingOrWithALimitOfZeroEndsUnread() throws Exception {
        try (Cluster cluster = new Cluster(2)) {
            for (int limit : new int[] {0, 5}) {
                Exchange exchange = merging(cluster, 1, 1).limit(limit).build();
                List<Query> query = cluster.query();
                Source source = query.get(0).openReceiver(exchange, 0).source(0);
                for (int sender = 0; sender < 2; sender++) {
                    cluster.send(query.get(1).openSink(exchange, sender), 0, limit == 0 ? Long.MAX_VALUE : 0)
                            .get();
                }
                Cluster.finish(query);
                assertThat(source.isFinished()).isTrue();
            }
        }
    }

    @Test
    void rowsThatAreSafeToYieldDoNotWaitForQuietSenders() throws Exception {
        try (Cluster cluster = new Cluster(2)) {
            Exchange exchange = merging(cluster, 0, 1).build();
            List<Query> query = cluster.query();
            Source source = query.get(0).openReceiver(exchange, 0).source(0);
            List<Sink> sinks =
                    List.of(query.get(0).openSink(exchange, 0), query.get(1).openSink(exchange, 1));
            sinks.get(0).write(cluster.range(0, 3));
            sinks.get(1).write(cluster.range(100, 1));
            try (Batch batch = source.take()) {
                assertThat(batch.rowCount()).isEqualTo(3);
            }
            assertThat(source.poll()).isNull();
            sinks.get(0).write(cluster.range(50, 1));
            for (Sink sink : sinks) {
                sink.finish();
            }
            assertThat(Cluster.keysOf(source)).containsExactly(50L, 100L);
            Cluster.finish(query);
        }
    }

    @Test
    void aSenderOutOfOrderFailsTheQueryOnEveryMember() throws Exception {
        try (Cluster cluster = new Cluster(2)) {
            Exchange exchange = merging(cluster, 0, 1).build();
            List<Query> query = cluster.query();
            Source source = query.get(0).openReceiver(exchange, 0).source(0);
            cluster.send(query.get(0).openSink(exchange, 0), 0, 10).get();
            Sink sink = query.get(1).openSink(exchange, 1);
            sink.write(cluster.range(5, 10));
            sink.flush();
            sink.write(cluster.range(13, 10));
            sink.finish();
            assertThatThrownBy(() -> Cluster.keysOf(source))
                    .hasMessageContaining("Sender 1 of exchange 'x' is not sorted by k")
                    .hasMessageContaining("row 10 belongs before row 9");
            assertThat(source.isFinished()).isFalse();
            assertThat(Cluster.failureOf(query.get(1).outcome()).kind()).isEqualTo(Kind.UNSORTED);
        }
    }

    @Test
    void fastSendersCannotStarveTheOneThatTheMergeNeeds() throws Exception {
        try (Cluster cluster = new Cluster(2)) {
            Exchange exchange = merging(cluster, 0, 1, 1)
                    .receiverBufferBytes(64 << 10)
                    .sinkBufferBytes(64 << 10)
                    .build();
            List<Query> query = cluster.query();
            Source source = query.get(0).openReceiver(exchange, 0).source(0);
            List<Sink> fast =
                    List.of(query.get(0).openSink(exchange, 0), query.get(1).openSink(exchange, 1));
            Future<Void> first = cluster.send(fast.get(0), 50_000, 50_000);
            Future<Void> second = cluster.send(fast.get(1), 100_000, 50_000);
            Cluster.await(
                    "the fast senders are held back",
                    () -> query.get(0).profile().exchange("x").total().get(Counter.CREDIT_WITHHELD_COUNT) > 0);
            Future<Void> late = cluster.send(query.get(1).openSink(exchange, 2), 0, 50_000);
            assertThat(Cluster.keysOf(source)
                            .equals(LongStream.range(0, 150_000).boxed().toList()))
                    .isTrue();
            for (Future<Void> sender : List.of(first, second, late)) {
                sender.get();
            }
            Cluster.finish(query);
        }
    }

    @Test
    void orderedTwoByTwoWithCrossedEarlyRowsCompletesWithSpill(@TempDir Path folder) throws Exception {
        try (Cluster cluster =
                new Cluster(2, node -> node.spill(folder, 1 << 30).spillDelay(Duration.ofMillis(20)))) {
            List<Query> query = cluster.query();
            List<Future<List<Long>>> readers = crossed(cluster, query);
            for (int receiver = 0; receiver < 2; receiver++) {
                int own = receiver;
                List<Long> expected = LongStream.range(0, 2 * CROSSED_ROWS)
                        .map(i -> 2 * i + own)
                        .boxed()
                        .toList();
                assertThat(readers.get(receiver).get().equals(expected)).isTrue();
            }
            assertThat(query.stream()
                            .mapToLong(member ->
                                    member.profile().exchange("x").total().get(Counter.SPILLED_BYTES))
                            .sum())
                    .isPositive();
            Cluster.finish(query);
        }
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void orderedTwoByTwoWithCrossedEarlyRowsSaysWhoWaitsForWhomWithoutSpill() throws Exception {
        try (Cluster cluster = new Cluster(2)) {
            List<Query> query = cluster.query(
                    QueryOptions.builder().stallTimeout(Duration.ofSeconds(1)).build());
            for (Future<List<Long>> reader : crossed(cluster, query)) {
                ExchangeException failure = Cluster.failureOf(reader);
                assertThat(failure.kind()).isEqualTo(Kind.STALLED);
                assertThat(failure.getMessage())
                        .containsPattern("sender (.) of exchange 'x' waits .*receiver \\1")
                        .contains("spill");
            }
        }
    }

    /** Each sender first writes only for its own receiver, which cannot yield a row until it hears from the other. */
    private static List<Future<List<Long>>> crossed(Cluster cluster, List<Query> query) {
        Partitioning parity = Partitioning.custom("parity", (rows, dictionaries, partitions, out) -> {
            for (int row = 0; row < rows.getRowCount(); row++) {
                out[row] = (int) (((BigIntVector) rows.getVector(0)).get(row) % 2);
            }
        });
        Exchange exchange = cluster.keys(parity, on(0, 1), 0, 1)
                .mergeBy(BY_K)
                .receiverBufferBytes(256 << 10)
                .sinkBufferBytes(256 << 10)
                .build();
        List<Future<List<Long>>> readers = new ArrayList<>();
        for (int rank : on(0, 1)) {
            Source source = query.get(rank).openReceiver(exchange, rank).source(0);
            Sink sink = query.get(rank).openSink(exchange, rank);
            Future<?> sender = cluster.async(() -> {
                for (int start = 0; start < 2 * CROSSED_ROWS; start += 1000) {
                    long first = 2L * start + (start < CROSSED_ROWS ? rank : 1 - rank);
                    sink.write(Columns.batch(Columns.longs(cluster.allocator, "k", 1000, row -> first + 2L * row)));
                }
                sink.finish();
                return null;
            });
            readers.add(cluster.async(() -> {
                List<Long> keys = Cluster.keysOf(source);
                sender.get();
                return keys;
            }));
        }
        return readers;
    }

    @Test
    void threeHundredSendersMergeWithinSixteenMebibytes() throws Exception {
        int senders = 300;
        int rows = 8000;
        try (Cluster cluster = new Cluster(1, node -> node.memoryLimitBytes(16 << 20))) {
            cluster.add(node -> {});
            Exchange exchange = merging(
                            cluster, IntStream.generate(() -> 1).limit(senders).toArray())
                    .sinkBufferBytes(128 << 10)
                    .build();
            List<Query> query = cluster.query();
            Source source = query.get(0).openReceiver(exchange, 0).source(0);
            List<Future<Void>> writers = IntStream.range(0, senders)
                    .mapToObj(sender -> cluster.send(query.get(1).openSink(exchange, sender), 0, rows))
                    .toList();
            long seen = 0;
            long misplaced = 0;
            for (Batch batch = source.take(); batch != null; batch = source.take()) {
                for (int row = 0; row < batch.rowCount(); row++) {
                    misplaced += ((BigIntVector) batch.root().getVector(0)).get(row) == seen++ / senders ? 0 : 1;
                }
                batch.close();
            }
            assertThat(seen).isEqualTo((long) senders * rows);
            assertThat(misplaced).isZero();
            assertThat(query.get(0).allocator().getPeakMemoryAllocation())
                    .isLessThanOrEqualTo(exchange.receiverBufferBytes() + (1 << 20));
            for (Future<Void> writer : writers) {
                writer.get();
            }
            Cluster.finish(query);
        }
    }

    @Test
    void aBufferTooSmallForItsSendersIsRefusedAtOnceWithTheMinimum() throws Exception {
        try (Cluster cluster = new Cluster(1)) {
            Exchange exchange =
                    merging(cluster, new int[300]).receiverBufferBytes(64 << 10).build();
            assertThatThrownBy(() -> cluster.query().get(0).openReceiver(exchange, 0))
                    .isInstanceOf(ExchangeException.class)
                    .hasMessageMatching("Receiver 0 of exchange 'x' needs a buffer of at least \\d+ bytes.*");
        }
    }

    @Test
    void membersWithUnequalSortedInputsAgreeOnPointsThatGiveEvenOrderedPartitions() throws Exception {
        try (Cluster cluster = new Cluster(3)) {
            List<Query> query = cluster.query();
            int[] rows = {80_000, 0, 40_000};
            List<Future<List<Long>>> readers = new ArrayList<>();
            for (int rank : on(0, 1, 2)) {
                readers.add(cluster.async(() -> {
                    Query member = query.get(rank);
                    Batch input = Columns.batch(Columns.longs(
                            cluster.allocator,
                            "k",
                            rows[rank],
                            row -> 1_000_000L * rank + Math.max(row, 60_000 - 30_000 * rank)));
                    RangeSampler sampler = RangeSampler.of(Cluster.KEYS, BY_K, 3);
                    sampler.add(input.root());
                    SplitPoints points = sampler.gather(member, "points", FrequentKeys.SPREAD);
                    Exchange exchange = cluster.keys(Partitioning.range(points), on(0, 1, 2), 0, 1, 2)
                            .mergeBy(BY_K)
                            .build();
                    Source source = member.openReceiver(exchange, rank).source(0);
                    Sink sink = member.openSink(exchange, rank);
                    sink.write(input);
                    sink.finish();
                    return Cluster.keysOf(source);
                }));
            }
            List<Long> all = new ArrayList<>();
            for (Future<List<Long>> reader : readers) {
                assertThat(reader.get().size()).isBetween(39_000, 41_000);
                all.addAll(reader.get());
            }
            assertThat(all.size()).isEqualTo(120_000);
            assertThat(all.equals(all.stream().sorted().toList())).isTrue();
            Cluster.finish(query);
        }
    }
}
