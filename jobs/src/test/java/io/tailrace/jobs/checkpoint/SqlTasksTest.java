package io.tailrace.jobs.checkpoint;

import static io.tailrace.jobs.checkpoint.CheckpointFixture.ROWS;
import static io.tailrace.jobs.checkpoint.CheckpointFixture.flipByte;
import static io.tailrace.jobs.sql.Samples.queryDuckDb;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.Job;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.SqlJob;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import java.io.BufferedWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a SQL job's tasks leave in their worker, and how their result is delivered. */
class SqlTasksTest extends WithCheckpointFixture {

    private JobResult losingTheResultOnce(String sql) throws InterruptedException {
        Job job = SqlJob.builder("job.sql", sql)
                .output(Output.to(fixture.out))
                .partitions(2)
                .build();
        AtomicBoolean damaged = new AtomicBoolean();
        return fixture.schedule(job, (stage, task) -> {
            if (stage.name().equals("assemble the files") && !damaged.getAndSet(true)) {
                flipByte(fixture.dataOf(0).get(0));
            }
        });
    }

    @Test
    void definitionsRunAgainAfterALoss() throws Exception {
        JobResult result = losingTheResultOnce("""
                SET integer_division = true;
                CREATE TYPE mood AS ENUM ('good');
                CREATE MACRO half(x) AS x / 2;
                CREATE VIEW v AS SELECT half(i) AS h, 'good'::mood::VARCHAR AS m FROM range(3) t(i);
                FROM main.v ORDER BY h
                """);
        assertThat(result.tasks().get(0).retried()).isOne();
        assertThat(queryDuckDb("FROM '" + fixture.out + "/*.parquet'")).containsExactly("0,good", "0,good", "1,good");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "CREATE TABLE IF NOT EXISTS t (i INT); INSERT INTO t VALUES (1); FROM t",
                "CREATE VIEW v AS SELECT 1 AS i; FROM memory.v"
            })
    void otherStatementsNeverRunTwiceInOneDuckDb(String sql) {
        assertThatThrownBy(() -> losingTheResultOnce(sql)).hasMessageContaining("cannot run twice in one DuckDB");
        assertThat(fixture.out).doesNotExist();
    }

    /** The least quota has room for 40 MiB of copies. */
    @ParameterizedTest
    @ValueSource(strings = {"csv", "jsonl"})
    void aTextFileThatExceedsTheQuotaIsCopiedTaskByTask(String extension) throws Exception {
        Path text = folder.resolve("large." + extension);
        String padding = "x".repeat(2000);
        try (BufferedWriter out = Files.newBufferedWriter(text)) {
            out.write(extension.equals("csv") ? "id,s\n" : "");
            for (int id = 0; id < ROWS; id++) {
                out.write(
                        extension.equals("csv")
                                ? id + "," + padding + "\n"
                                : "{\"id\":" + id + ",\"s\":\"" + padding + "\"}\n");
            }
        }
        System.setProperty(TaskSizes.TASK_BYTES_PROPERTY, "2000000");
        JobOptions options = fixture.stored(1).toBuilder()
                .threads(2)
                .spillQuotaBytes(1 << 20)
                .build();
        JobResult result = SqlJob.builder("job.sql", "SELECT count(*), sum(id)::BIGINT FROM t")
                .table("t", text.toString())
                .output(Output.to(fixture.out).withFormat(Format.PARQUET))
                .build()
                .run(options);
        assertThat(result.tasks().get(0).total()).isGreaterThan(4);
        assertThat(result.notes()).noneMatch(note -> note.contains("do not fit"));
        assertThat(queryDuckDb("FROM '" + fixture.out + "/*.parquet'"))
                .containsExactly(ROWS + "," + ROWS * (ROWS - 1L) / 2);
    }

    @Test
    void theCallersReaderLearnsThatTheJobWasInterrupted() {
        Thread caller = Thread.currentThread();
        CompletableFuture<JobException> told = new CompletableFuture<>();
        Job job = SqlJob.builder("job.sql", "SELECT 1")
                .readWith(rows -> {
                    caller.interrupt();
                    try {
                        for (int call = 0; call < 60_000; call++) {
                            rows.loadNextBatch();
                            LockSupport.parkNanos(1_000_000);
                        }
                    } catch (JobException e) {
                        told.complete(e);
                        throw e;
                    }
                })
                .build();
        assertThatThrownBy(() -> job.run(fixture.stored(1))).isInstanceOf(InterruptedException.class);
        assertThat(told).succeedsWithin(Duration.ofMinutes(1));
    }
}
