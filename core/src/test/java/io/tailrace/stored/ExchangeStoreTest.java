package io.tailrace.stored;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.TaskOutputException;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.Rows;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;

class ExchangeStoreTest extends StoreFixture {
    private final StoredExchange exchange = keys(modulo(), 4).build();

    @Test
    void aReaderGetsItsPartitionsOfItsTasksInOrder() throws IOException {
        commit(exchange, 0, 7, 6, 5, 4, 3, 2, 1, 0);
        commit(exchange, 1);
        commit(exchange, 2, 9, 13, 11);
        List<TaskOutput> outputs = store.outputs(exchange, 3);

        assertThat(read(exchange, outputs, 1, 3)).containsExactly(5L, 1L, 6L, 2L, 9L, 13L);
        assertThat(read(exchange, outputs.subList(1, 3), 0, 4)).containsExactly(9L, 13L, 11L);
        assertThat(read(exchange, List.of(), 0, 4)).isEmpty();
        assertThat(store.sizes(exchange, outputs, 0, 4).rows(1, 2)).isEqualTo(4);
        assertThat(outputs).extracting(TaskOutput::rows).containsExactly(8L, 0L, 3L);
        assertThat(files()).hasSize(6);
    }

    @Test
    void theFirstCommitWinsAndTheLosersDataGoes() throws IOException {
        try (TaskWriter slow = store.openWriter(exchange, 0, allocator);
                TaskWriter fast = store.openWriter(exchange, 0, allocator)) {
            slow.write(batch(1));
            fast.write(batch(2));
            assertThat(store.committedTasks("x")).isEmpty();

            TaskCommit first = fast.commit(new byte[] {42});
            TaskCommit second = slow.commit(new byte[] {7});

            assertThat(first.won()).isTrue();
            assertThat(second).isEqualTo(new TaskCommit(false, first.output()));
            assertThat(second.output().payload()).containsExactly(42);
            assertThat(read(exchange, List.of(first.output()), 0, 4)).containsExactly(2L);
            assertThat(files())
                    .containsExactly("x/tailrace-task-0/commit-0", "x/tailrace-task-0/data-" + fast.attemptId());
        }
    }

    @Test
    void ofThreadsThatRaceOneCommitsAndOneDiscards() throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(4);
        try {
            for (int round = 0; round < 5; round++) {
                List<TaskCommit> commits = race(threads, () -> commit(exchange, 0, 1, 2));
                assertThat(commits).filteredOn(TaskCommit::won).hasSize(1);
                assertThat(commits)
                        .extracting(TaskCommit::output)
                        .containsOnly(commits.get(0).output());
                assertThat(race(threads, () -> store.discard(commits.get(0).output())))
                        .containsOnlyOnce(true);
                assertThat(files()).noneMatch(file -> file.contains("data-"));
            }
        } finally {
            threads.shutdown();
        }
    }

    private static <T> List<T> race(ExecutorService threads, Callable<T> call) throws Exception {
        CyclicBarrier start = new CyclicBarrier(4);
        Callable<T> together = () -> {
            start.await();
            return call.call();
        };
        List<T> results = new ArrayList<>();
        for (Future<T> result : threads.invokeAll(Collections.nCopies(4, together))) {
            results.add(result.get());
        }
        return results;
    }

    @Test
    void aLateDiscardLeavesTheNextAttemptAloneAndAPinnedReaderNeverSeesIt() throws IOException {
        TaskOutput first = commit(exchange, 3, 1).output();
        assertThat(store.discard(first)).isTrue();
        assertThat(store.output(exchange, 3)).isEmpty();
        TaskOutput second = commit(exchange, 3, 2).output();

        TaskOutputException lost =
                catchThrowableOfType(TaskOutputException.class, () -> read(exchange, List.of(first), 0, 4));

        assertThat(lost.task()).isEqualTo(3);
        assertThat(lost.attemptId()).contains(first.attemptId());
        assertThat(store.discard(lost)).isFalse();
        assertThat(store.output(exchange, 3)).contains(second);
        assertThat(read(exchange, List.of(TaskOutput.fromBytes(second.toBytes())), 0, 4))
                .containsExactly(2L);
    }

    @Test
    void aTaskThatHasNotCommittedIsNamed() throws IOException {
        commit(exchange, 0, 1);
        try (TaskWriter abandoned = store.openWriter(exchange, 1, allocator)) {
            abandoned.write(batch(1));
        }

        assertThat(catchThrowableOfType(TaskOutputException.class, () -> store.outputs(exchange, 2))
                        .task())
                .isEqualTo(1);
        assertThat(files()).hasSize(2);
    }

    @Test
    void aReaderThatHasFailedNeverReportsItsEnd() throws IOException {
        TaskOutput output = commit(exchange, 0, 1).output();
        Files.delete(data(output));

        try (PartitionReader reader = store.openReader(exchange, List.of(output), 0, 4, allocator);
                ArrowReader arrow = reader.asReader()) {
            assertThatThrownBy(reader::take).isInstanceOf(TaskOutputException.class);
            assertThatThrownBy(reader::take).isInstanceOf(TaskOutputException.class);
            assertThat(TaskOutputException.find(catchThrowableOfType(IOException.class, arrow::loadNextBatch)))
                    .isPresent();
        }
    }

    @Test
    void aBatchOutlivesItsReader() throws IOException {
        StoredExchange merging =
                keys(modulo(), 4).mergeBy(List.of(SortKey.ascending("k"))).build();
        for (StoredExchange each : List.of(exchange, merging)) {
            TaskOutput output =
                    commit(each, 0, LongStream.range(0, 20_000).toArray()).output();
            PartitionReader reader = store.openReader(each, List.of(output), 1, 2, allocator);
            try (Batch batch = reader.take()) {
                reader.close();
                assertThat(Rows.of(batch)).startsWith(List.of(1L), List.of(5L));
            }
            store.delete("x");
        }
    }

    @Test
    void aWriteThatFailsEndsTheAttempt() throws IOException {
        try (TaskWriter writer = store.openWriter(exchange, 0, allocator)) {
            assertThatThrownBy(() -> writer.write(batch(1, -1))).hasMessageContaining("'modulo' gave row 1");
            assertThatThrownBy(writer::commit).isInstanceOf(IllegalStateException.class);
        }
        assertThat(files()).isEmpty();
    }

    @Test
    void anotherDescriptionIsAMismatchThatSaysHow() throws IOException {
        TaskOutput output = commit(exchange, 0, 1).output();
        Schema doubles =
                new Schema(List.of(Field.nullable("k", new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE))));
        Map<String, StoredExchange.Builder> others = Map.of(
                "'partitions 4', but is now described with 'partitions 5'", keys(modulo(), 5),
                "hash(\"k\")", keys(Partitioning.hash("k"), 4),
                "order (\"k\")", keys(modulo(), 4).mergeBy(List.of(SortKey.ascending("k"))),
                "column \"k\" g", StoredExchange.builder("x", doubles).partitioning(modulo(), 4));

        others.forEach((difference, other) -> {
            assertThatThrownBy(() -> store.output(other.build(), 0))
                    .hasMessageContaining(difference)
                    .hasFieldOrPropertyWithValue("kind", ExchangeException.Kind.MISMATCH);
            assertThatThrownBy(() -> read(other.build(), List.of(output), 0, 1))
                    .hasFieldOrPropertyWithValue("kind", ExchangeException.Kind.MISMATCH);
        });
        assertThatThrownBy(() -> commit(keys(modulo(), 5).build(), 0, 1)).hasMessageContaining("partitions 5");
        assertThat(files()).hasSize(2);
    }

    @Test
    void whatCannotWorkIsRefused() throws IOException {
        TaskOutput output = commit(exchange, 0, 1).output();

        assertThatThrownBy(() -> keys(Partitioning.followCredit(), 2)).hasMessageContaining("use round robin");
        assertThatThrownBy(() -> keys(Partitioning.gather(), 2)).hasMessageContaining("one partition");
        assertThatThrownBy(() -> keys(Partitioning.hash("z"), 2).build()).hasMessageContaining("'z'");
        assertThatThrownBy(() -> keys(Partitioning.replicateNullsAndAny(Partitioning.hash("k")), 2)
                        .mergeBy(List.of(SortKey.ascending("k")))
                        .build())
                .hasMessageContaining("cannot merge");
        assertThatThrownBy(() -> store.delete("..")).hasMessageContaining("cannot name");
        assertThatThrownBy(() -> ExchangeStore.open("hdfs://a/b")).hasMessageContaining("a folder or s3://");
        assertThatThrownBy(() -> ExchangeStore.open(data(output).toString())).hasMessageContaining("not a folder");
        assertThatThrownBy(() -> read(exchange, List.of(output, output), 0, 1)).hasMessageContaining("listed twice");
        assertThatThrownBy(() -> read(exchange, List.of(output), 2, 5)).hasMessageContaining("has 4 partitions");
        assertThatThrownBy(() -> TaskOutput.fromBytes(new byte[200])).hasMessageContaining("damaged");
    }

    @Test
    void deletingTakesAbandonedAttemptsAndLeavesOtherFiles() throws IOException {
        store.discard(commit(exchange, 0, 1).output());
        commit(exchange, 0, 1);
        commit(exchange, 1, 1);
        Files.writeString(folder.resolve("x/tailrace-task-0/.tailrace-unfinished-1"), "of a killed writer");
        Files.writeString(folder.resolve("x/tailrace-task-0/data-" + "0".repeat(32)), "never committed");
        List<String> others = List.of("x/notes.txt", "x/tailrace-task-1/commit-0.bak");
        for (String other : others) {
            Files.writeString(folder.resolve(other), "mine");
        }

        store.delete("x");

        assertThat(files()).isEqualTo(others);
        assertThat(folder.resolve("x/tailrace-task-0")).doesNotExist();
        for (String other : others) {
            Files.delete(folder.resolve(other));
        }
        store.delete("x");
        store.delete("never-written");
        assertThat(folder).isEmptyDirectory();
    }
}
