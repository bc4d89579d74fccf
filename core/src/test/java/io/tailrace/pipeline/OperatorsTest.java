package io.tailrace.pipeline;

import static io.tailrace.testing.Cluster.KEYS;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.data.Batch;
import io.tailrace.profile.Counter;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Columns;
import io.tailrace.testing.RandomBatches;
import io.tailrace.testing.RandomSchemas;
import io.tailrace.testing.RandomSchemas.Use;
import io.tailrace.testing.Rows;
import io.tailrace.testing.Seeds;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;

class OperatorsTest extends PlanFixture {
    @Test
    void filterProjectionAndLimitKeepTheRightValuesOfEveryType() {
        Seeds.forEach(150, random -> {
            RandomSchemas types = new RandomSchemas(random);
            Schema schema = types.schema(3, types.field("a", Use.PAYLOAD), types.field("b", Use.PAYLOAD));
            Exchange shape = Exchange.builder("shape", schema)
                    .partitioning(Partitioning.gather())
                    .senders(first)
                    .receivers(first)
                    .build();
            int step = 1 + random.nextInt(4);
            int limit = random.nextInt(80);
            Queue<Batch> batches = new ArrayDeque<>();
            List<List<Object>> expected = new ArrayList<>();
            for (int count = random.nextInt(5); count > 0; count--) {
                Batch batch = new RandomBatches(random, cluster.allocator).batch(shape, random.nextInt(50));
                batches.add(batch);
                List<List<Object>> rows = Rows.of(batch);
                for (int row = step - 1; row < rows.size() && expected.size() < limit; row += step) {
                    expected.add(
                            Arrays.asList(rows.get(row).get(1), rows.get(row).get(0)));
                }
            }
            List<List<Object>> actual = new ArrayList<>();
            Pipeline pipeline = Pipeline.from(schema, context -> new Replay(batches))
                    .filter(batch -> row -> row % step == step - 1)
                    .project("b", "a")
                    .limit(limit)
                    .to(context -> SinkOperator.of(batch -> actual.addAll(Rows.of(batch))));

            run(Plan.builder().fragment("only", first, pipeline));

            assertThat(actual).isEqualTo(expected);
        });
    }

    private record Replay(Queue<Batch> batches) implements SourceOperator {
        @Override
        public Batch poll() {
            return batches.poll();
        }

        @Override
        public boolean isFinished() {
            return batches.isEmpty();
        }

        @Override
        public void close() {
            batches.forEach(Batch::close);
        }
    }

    @Test
    void aMappingYieldsItsOwnBatches() throws Exception {
        Pipeline doubled = CountingSource.rows(5000)
                .map(KEYS, batch -> {
                    BigIntVector keys = (BigIntVector) batch.root().getVector(0);
                    return Columns.batch(
                            Columns.longs(cluster.allocator, "k", batch.rowCount(), row -> 2 * keys.get(row)));
                })
                .to(this::collect);

        run(Plan.builder().fragment("only", first, doubled));

        assertThat(collectedInOrder())
                .isEqualTo(LongStream.range(0, 5000).map(k -> 2 * k).toArray());
    }

    @Test
    void everyDriverIsASenderOfAMergeSoOneThatEndsEarlyHoldsUpNoOther() throws Exception {
        run(Plan.builder()
                .exchange(
                        "sorted",
                        KEYS,
                        GATHER.andThen(exchange -> exchange.mergeBy(List.of(SortKey.ascending("k")))
                                .receiverBufferBytes(256 << 10)
                                .sinkBufferBytes(64 << 10)))
                .fragment("runs", all, CountingSource.rows(50_000).drivers(3).toExchange("sorted"))
                .fragment("merge", first, read("sorted").to(this::collect)));

        assertThat(collected.stream().mapToLong(Long::longValue).toArray()).isEqualTo(upTo(450_000));
    }

    @Test
    void everyRowGetsThroughBuffersThatAreAlwaysFull() throws Exception {
        Outcome outcome = run(Plan.builder()
                .exchange(
                        "a",
                        KEYS,
                        HASH.andThen(x -> x.receiverBufferBytes(16 << 10).sinkBufferBytes(64 << 10)))
                .exchange(
                        "b",
                        KEYS,
                        GATHER.andThen(x -> x.receiverBufferBytes(16 << 10).sinkBufferBytes(64 << 10)))
                .fragment("scan", all, CountingSource.rows(50_000).drivers(2).toExchange("a"))
                .fragment("relay", all, read("a").drivers(2).toExchange("b"))
                .fragment("root", first, read("b").drivers(2).to(this::collect)));

        assertThat(collectedInOrder()).isEqualTo(upTo(300_000));
        assertThat(outcome.profile().exchange("a").total().get(Counter.BLOCKED_NANOS))
                .isPositive();
    }

    @Test
    void writersStartWithoutAFilterOnceTheyHaveWaitedLongEnough() throws Exception {
        CompletableFuture<Void> allCame = new CompletableFuture<>();
        Pipeline late = Pipeline.from(KEYS, context -> new CountingSource(context, 1, allCame))
                .buildFilter("late", "k")
                .to(context -> SinkOperator.of(batch -> {}));
        var query = cluster.query();
        var runs = start(
                Plan.builder()
                        .exchange("x", KEYS, HASH)
                        .fragment("keys", first, late)
                        .fragment("scan", all, CountingSource.rows(1000).toExchange("x"))
                        .fragment("read", all, read("x").to(this::collect))
                        .applyFilter("late", "x", List.of("k"), Duration.ofMillis(20))
                        .build(),
                query);

        Cluster.await("every row has come", () -> collected.size() == 3000);
        allCame.complete(null);

        assertThat(finish(query, runs).profile().filters().get(0).rowsUnchecked())
                .isEqualTo(2 * 3000);
    }
}
