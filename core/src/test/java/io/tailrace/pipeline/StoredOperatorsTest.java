package io.tailrace.pipeline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.tailrace.Query;
import io.tailrace.error.TaskOutputException;
import io.tailrace.spec.Partitioning;
import io.tailrace.stored.ExchangeStore;
import io.tailrace.stored.StoredExchange;
import io.tailrace.stored.TaskCommit;
import io.tailrace.stored.TaskOutput;
import io.tailrace.testing.Cluster;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StoredOperatorsTest extends PlanFixture {
    private final StoredExchange exchange = StoredExchange.builder("x", Cluster.KEYS)
            .partitioning(Partitioning.hash("k"), 6)
            .writerBufferBytes(1 << 20)
            .build();

    @TempDir
    Path folder;

    private static int number(DriverContext context) {
        return context.instance() * context.drivers() + context.driver();
    }

    private Plan.Builder writing(ExchangeStore store, Pipeline.Builder rows, Consumer<TaskCommit> onCommit) {
        return Plan.builder()
                .fragment(
                        "write",
                        all,
                        rows.drivers(2)
                                .to(context -> SinkOperator.writing(
                                        store.openWriter(exchange, number(context), context.allocator()),
                                        () -> new byte[] {(byte) number(context)},
                                        onCommit)));
    }

    private Plan.Builder reading(ExchangeStore store, List<TaskOutput> outputs, long limit) {
        return Plan.builder()
                .fragment(
                        "read",
                        all,
                        Pipeline.from(
                                        Cluster.KEYS,
                                        context -> SourceOperator.reading(store.openReader(
                                                exchange,
                                                outputs,
                                                number(context),
                                                number(context) + 1,
                                                context.allocator())))
                                .drivers(2)
                                .limit(limit)
                                .to(this::collect));
    }

    @Test
    void onePlanWritesTasksAndAnotherReadsThem() throws Exception {
        try (ExchangeStore store = ExchangeStore.open(folder.toString())) {
            Queue<TaskCommit> commits = new ConcurrentLinkedQueue<>();
            run(writing(store, CountingSource.rows(50_000), commits::add));
            List<TaskOutput> outputs = store.outputs(exchange, 6);
            run(reading(store, outputs, Long.MAX_VALUE));

            assertThat(commits).extracting(TaskCommit::output).containsExactlyInAnyOrderElementsOf(outputs);
            assertThat(outputs.get(5).payload()).containsExactly(5);
            assertThat(collectedInOrder()).isEqualTo(upTo(300_000));

            collected.clear();
            run(reading(store, outputs, 10));
            assertThat(collected).hasSize(30);
        }
    }

    @Test
    void aPlanThatFailsCommitsNothing() throws Exception {
        try (ExchangeStore store = ExchangeStore.open(folder.toString())) {
            Pipeline.Builder failing = CountingSource.rows(50_000).filter(batch -> {
                if (batch.rowCount() < 4096) {
                    throw new IllegalStateException("the last batch");
                }
                return row -> true;
            });

            assertThat(failures(writing(store, failing, commit -> {})))
                    .allSatisfy(failure -> assertThat(failure).hasMessageContaining("the last batch"));
            assertThat(store.committedTasks("x")).isEmpty();
        }
    }

    @Test
    void everyMemberLearnsWhichTaskWasLost() throws Exception {
        try (ExchangeStore store = ExchangeStore.open(folder.toString())) {
            run(writing(store, CountingSource.rows(100), commit -> {}));
            List<TaskOutput> outputs = store.outputs(exchange, 6);
            store.discard(outputs.get(4));
            Plan.Builder plan = Plan.builder()
                    .exchange("out", Cluster.KEYS, HASH)
                    .fragment(
                            "read",
                            first,
                            Pipeline.from(
                                            Cluster.KEYS,
                                            context -> SourceOperator.reading(
                                                    store.openReader(exchange, outputs, 0, 6, context.allocator())))
                                    .toExchange("out"))
                    .fragment("use", all, read("out").to(this::collect));

            assertThat(failures(plan))
                    .extracting(failure ->
                            TaskOutputException.find(failure).orElseThrow().attemptId())
                    .containsOnly(Optional.of(outputs.get(4).attemptId()));
        }
    }

    private List<Throwable> failures(Plan.Builder plan) {
        List<Query> query = cluster.query();
        List<Throwable> failures = start(plan.build(), query).stream()
                .<Throwable>map(run -> catchThrowableOfType(CompletionException.class, run::join))
                .toList();
        query.forEach(Query::close);
        return failures;
    }
}
