package io.tailrace.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.Query;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.jobs.JobException;
import io.tailrace.pipeline.DriverExecutor;
import io.tailrace.pipeline.Pipeline;
import io.tailrace.pipeline.Plan;
import io.tailrace.pipeline.SinkOperator;
import io.tailrace.pipeline.SourceOperator;
import io.tailrace.profile.Counter;
import io.tailrace.spec.Partitioning;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.LongAdder;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Spark's local mode runs the tasks in this JVM, so they share the static fields with the tests. */
class SparkRunnerTest {
    private static final Schema NUMBERS = new Schema(List.of(Field.nullable("k", new ArrowType.Int(64, true))));
    private static final int ROWS = 1000;
    private static final CountDownLatch DRIVER_SAW_PROGRESS = new CountDownLatch(1);
    private static final Set<String> QUERY_IDS = ConcurrentHashMap.newKeySet();

    private static SparkContext spark;

    @BeforeAll
    static void startSpark() {
        spark = new SparkContext(new SparkConf()
                .setMaster("local[2]")
                .setAppName("test")
                .set("spark.ui.enabled", "false")
                .set("spark.driver.host", "127.0.0.1")
                .set("spark.executor.heartbeatInterval", "200ms")
                .set("spark.executor.memoryOverhead", "384m")
                .set("spark.memory.offHeap.enabled", "true")
                .set("spark.memory.offHeap.size", "64m"));
    }

    @AfterAll
    static void stopSpark() {
        spark.stop();
    }

    private static SparkRunner runner() {
        return SparkRunner.builder(spark).build();
    }

    /** Every member sends 0 to 999, and returns the sum of what it received. */
    private static long shuffleAndSum(Query query, DriverExecutor executor) throws InterruptedException {
        LongAdder sum = new LongAdder();
        Plan.builder()
                .exchange("x", NUMBERS, exchange -> exchange.partitioning(Partitioning.hash("k")))
                .fragment(
                        "make",
                        query.members(),
                        Pipeline.from(NUMBERS, context -> numbers(context.allocator()))
                                .toExchange("x"))
                .fragment(
                        "sum",
                        query.members(),
                        Pipeline.fromExchange("x", NUMBERS)
                                .to(context -> SinkOperator.of(batch -> {
                                    for (int row = 0; row < batch.rowCount(); row++) {
                                        sum.add(((BigIntVector) batch.root().getVector(0)).get(row));
                                    }
                                })))
                .build()
                .run(query, executor);
        return sum.sum();
    }

    private static SourceOperator numbers(BufferAllocator allocator) {
        return new SourceOperator() {
            private boolean finished;

            @Override
            public Batch poll() {
                if (finished) {
                    return null;
                }
                VectorSchemaRoot root = VectorSchemaRoot.create(NUMBERS, allocator);
                for (int row = 0; row < ROWS; row++) {
                    ((BigIntVector) root.getVector(0)).setSafe(row, row);
                }
                root.setRowCount(ROWS);
                finished = true;
                return Batch.of(root);
            }

            @Override
            public boolean isFinished() {
                return finished;
            }
        };
    }

    @Test
    void aPlansResultsProgressAndProfileReachTheDriver() throws InterruptedException {
        SparkRunner.Result<Long> result = SparkRunner.builder(spark)
                .progress(soFar -> {
                    if (!soFar.exchanges().isEmpty()
                            && soFar.exchange("x").total().get(Counter.ROWS_RECEIVED) == 2 * ROWS) {
                        DRIVER_SAW_PROGRESS.countDown();
                    }
                })
                .build()
                .run((query, executor) -> {
                    long sum = shuffleAndSum(query, executor);
                    DRIVER_SAW_PROGRESS.await();
                    return sum;
                });

        assertThat(result.values()).hasSize(2).allMatch(sum -> sum > 0);
        assertThat(result.values().get(0) + result.values().get(1)).isEqualTo(ROWS * (ROWS - 1L));
        assertThat(result.profile().exchange("x").total().get(Counter.ROWS_SENT))
                .isEqualTo(2 * ROWS);
    }

    @Test
    void aWorkerGetsItsShareOfWhatSparkGranted() throws InterruptedException {
        long shareBytes = ((384 - 256 + 64) / 2) << 20;

        assertThat(runner().run((query, executor) -> query.allocator().getHeadroom())
                        .values())
                .allSatisfy(headroom -> assertThat(headroom).isBetween(shareBytes * 9 / 10, shareBytes));
    }

    @Test
    void aLostWorkerMakesSparkRunAllAgainUnderANewQueryId() throws InterruptedException {
        SparkRunner.Result<Integer> result = runner().run((query, executor) -> {
            QUERY_IDS.add(query.id());
            int attempt = TaskContext.get().stageAttemptNumber();
            if (attempt == 0 && query.rank() == 1) {
                throw new ExchangeException(ExchangeException.Kind.PEER_LOST, "A member is lost.");
            }
            return attempt;
        });

        assertThat(result.values()).containsExactly(1, 1);
        assertThat(QUERY_IDS).hasSize(2);
    }

    @Test
    void aProgramsOwnFailureIsReportedAndNotRetried() {
        assertThatThrownBy(() -> runner().run((query, executor) -> {
                    if (query.rank() == 1) {
                        throw new IllegalStateException(
                                "wrong in attempt " + TaskContext.get().stageAttemptNumber());
                    }
                    return shuffleAndSum(query, executor);
                }))
                .isInstanceOf(JobException.class)
                .hasMessageContaining("wrong in attempt 0");
    }

    @Test
    void aWorkerThatFailsBeforeAddressesAreExchangedDoesNotLeaveTheOthersWaiting() {
        SparkRunner runner = SparkRunner.builder(spark)
                .settings((node, query) -> node.memoryLimitBytes(TaskContext.getPartitionId() == 1 ? -1 : 64 << 20))
                .build();

        assertThatThrownBy(() -> runner.run((query, executor) -> 0)).hasMessageContaining("must be positive, not -1");
    }

    @Test
    void aResultThatCannotBeSerializedIsNamed() {
        assertThatThrownBy(() -> runner().run((query, executor) -> new Object()))
                .hasMessageContaining("cannot be serialized");
    }

    @Test
    void moreWorkersThanSlotsAreRefused() {
        assertThatThrownBy(() -> SparkRunner.builder(spark).workers(3).build().run((query, executor) -> 0))
                .isInstanceOfSatisfying(
                        JobException.class,
                        failure -> assertThat(failure.isRefusal()).isTrue())
                .hasMessageContaining("3 workers, but the Spark cluster has 2 slots");
    }
}
