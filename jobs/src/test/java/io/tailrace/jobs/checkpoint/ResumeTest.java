package io.tailrace.jobs.checkpoint;

import static io.tailrace.jobs.checkpoint.CheckpointFixture.ROWS;
import static io.tailrace.jobs.checkpoint.CheckpointFixture.filesIn;
import static io.tailrace.jobs.checkpoint.CheckpointFixture.flipByte;
import static io.tailrace.jobs.checkpoint.CheckpointFixture.sum;
import static io.tailrace.jobs.sql.Samples.queryDuckDb;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.Job;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.ShuffleJob;
import io.tailrace.jobs.SortJob;
import io.tailrace.jobs.SqlJob;
import io.tailrace.jobs.internal.checkpoint.ScheduledRun;
import io.tailrace.jobs.internal.checkpoint.TaskJob;
import io.tailrace.jobs.internal.checkpoint.TaskScheduler;
import io.tailrace.jobs.internal.checkpoint.TaskServer;
import io.tailrace.spec.SortKey;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a run does with the checkpoint that it finds, and with outputs that it loses. */
class ResumeTest extends WithCheckpointFixture {

    private static final String SORTING = "sort and write";

    private Job sort(String key) {
        return new SortJob(fixture.inputs(), List.of(SortKey.ascending(key)), 2, Output.to(fixture.out));
    }

    private void assertSortedBy(String key) throws SQLException {
        assertThat(queryDuckDb("SELECT " + key + " FROM '" + fixture.out + "/*.parquet'"))
                .isEqualTo(queryDuckDb("SELECT " + key + " FROM '" + fixture.input + "/*.parquet' ORDER BY 1"));
        String digest = "SELECT count(*), sum(hash(id, k, g, s)) FROM '%s/*.parquet'";
        assertThat(queryDuckDb(digest.formatted(fixture.out))).isEqualTo(queryDuckDb(digest.formatted(fixture.input)));
    }

    @Test
    void anyNumberOfWorkersReusesEveryTaskThatHadEnded() throws Exception {
        int ran = fixture.stopAt(sort("k"), SORTING, 3);
        JobResult result = sort("k").run(fixture.stored(3));
        assertThat(sum(result, JobResult.StageTasks::reused)).isEqualTo(ran).isEqualTo(8 + 3);
        assertThat(sum(result, JobResult.StageTasks::retried)).isZero();
        assertThat(result.notes()).contains("Key k is INTEGER.");
        assertSortedBy("k");
        assertThat(fixture.checkpoint).isEmptyDirectory();
    }

    @Test
    void anInputThatWasRewrittenWithItsOldTimeIsSeenToHaveChanged() throws Exception {
        var unused = fixture.stopAt(sort("k"), SORTING, 3);
        Path file = fixture.input.resolve("3.parquet");
        FileTime time = Files.getLastModifiedTime(file);
        Files.setLastModifiedTime(Files.write(file, Files.readAllBytes(file)), time);
        JobResult result = sort("k").run(fixture.stored(1));
        assertThat(sum(result, JobResult.StageTasks::reused)).isZero();
        assertThat(result.notes())
                .anyMatch(note -> note.endsWith("was not used, because the input has changed since."));
        assertSortedBy("k");
    }

    @Test
    void anotherJobsCheckpointIsNotUsedAndOnlyOwnFilesAreDeleted() throws Exception {
        var unused = fixture.stopAt(sort("k"), SORTING, 3);
        Path data = fixture.dataOf(0).get(0);
        List<Path> foreign = List.of(
                fixture.checkpoint.resolve("plan"),
                data.getParent().resolveSibling("notes.txt"),
                data.resolveSibling("notes.txt"));
        for (Path file : foreign) {
            Files.writeString(file, "mine");
        }
        JobResult result = sort("s").run(fixture.stored(1));
        assertThat(sum(result, JobResult.StageTasks::reused)).isZero();
        assertThat(result.notes()).anyMatch(note -> note.contains("of another job"));
        assertSortedBy("s");
        assertThat(filesIn(fixture.checkpoint)).containsExactlyInAnyOrderElementsOf(foreign);
    }

    @Test
    void whatAKilledWriterLeftUnfinishedIsDeleted() throws Exception {
        Path task = fixture.checkpoint.resolve(
                "_tailrace-checkpoint/" + "a".repeat(32) + "-0-" + "b".repeat(32) + "/tailrace-task-0");
        Files.writeString(Files.createDirectories(task).resolve(".tailrace-unfinished-1"), "rows");
        var unused = sort("k").run(fixture.stored(1));
        assertThat(fixture.checkpoint).isEmptyDirectory();
    }

    @ParameterizedTest
    @EnumSource(names = {"CSV", "JSONL", "ARROW"})
    void aRunWithLessMemoryCutsTheInputAsTheFirstDid(Format format) throws Exception {
        Path converted = folder.resolve("converted");
        var unused = new ShuffleJob(
                        fixture.inputs(), List.of(), 4, Output.to(converted).withFormat(format))
                .run(fixture.pipelined(1).build());
        Job job = new SortJob(
                List.of(converted.toString()),
                List.of(SortKey.ascending("id")),
                2,
                Output.to(fixture.out).withFormat(Format.PARQUET));
        int ran = fixture.stopAt(job, SORTING, 1);
        JobResult result = job.run(
                fixture.stored(2).toBuilder().memoryBytes(140 << 20).threads(1).build());
        assertThat(sum(result, JobResult.StageTasks::reused)).isEqualTo(ran);
        assertSortedBy("id");
    }

    @Test
    void damageThatDuckDbMeetsInAJoinIsRepaired() throws Exception {
        Job job = SqlJob.builder("job.sql", """
        -- exchange: hash(id)
        CREATE VIEW hashed AS FROM t;
        -- exchange: gather
        CREATE VIEW joined AS SELECT a.id, b.s FROM hashed a JOIN hashed b USING (id);
        FROM joined
        """)
                .table("t", fixture.input.toString())
                .output(Output.to(fixture.out))
                .build();
        List<String> stages = new ArrayList<>();
        JobResult result = fixture.schedule(job, (stage, task) -> {
            if (!stages.contains(stage.name())) {
                stages.add(stage.name());
                if (stages.size() > 1) {
                    flipByte(fixture.dataOf(stages.size() - 2).get(0));
                }
            }
        });
        assertThat(result.tasks()).hasSize(4).allMatch(stage -> stage.retried() > 0);
        assertThat(queryDuckDb("FROM '" + fixture.out + "/*.parquet' ORDER BY id"))
                .isEqualTo(queryDuckDb("SELECT id, s FROM '" + fixture.input + "/*.parquet' ORDER BY id"));
    }

    /** Each attempt of the first stage puts a row into another partition. */
    @Test
    void whatWasComputedFromALostAttemptIsComputedAgain() throws Exception {
        Job job = SqlJob.builder(
                        "job.sql",
                        "SELECT count(*) AS groups, sum(n) AS n, sum(total) AS total FROM (SELECT count(id) AS n, sum(id) AS total FROM t GROUP BY (random() * 1e12)::BIGINT HAVING median(id) >= 0)")
                .table("t", fixture.input.toString())
                .output(Output.to(fixture.out))
                .build();
        List<String> stages = new ArrayList<>();
        JobResult result = fixture.schedule(job, (stage, task) -> {
            if (task == 0) {
                stages.add(stage.name());
            } else if (stages.size() == 2
                    && task == stage.pending().size() / 2
                    && fixture.dataOf(1).size() == task) {
                Files.delete(fixture.dataOf(0).get(1));
            }
        });
        assertThat(result.tasks().get(0).retried()).isOne();
        assertThat(result.tasks().get(1).retried())
                .isEqualTo(result.tasks().get(1).total() / 2 + 1);
        assertThat(queryDuckDb("SELECT n::BIGINT, total::BIGINT FROM '" + fixture.out + "/*.parquet'"))
                .containsExactly(ROWS + "," + ROWS * (ROWS - 1L) / 2);
    }

    @Test
    void damageBetweenRunsCostsTheTaskAndAllThatReadIt() throws Exception {
        var unused = fixture.stopAt(sort("k"), SORTING, 1);
        flipByte(fixture.dataOf(0).get(1));
        Files.delete(fixture.dataOf(0).get(5));
        JobResult result = sort("k").run(fixture.stored(2));
        assertThat(result.tasks().get(0)).isEqualTo(new JobResult.StageTasks("read", 8, 6, 2));
        assertThat(result.tasks().get(1).reused()).isZero();
        assertSortedBy("k");
    }

    @Test
    void aDamagedPieceOfTheResultIsWrittenAgain() throws Exception {
        var unused = fixture.stopAt(sort("k"), "assemble the files", 0);
        flipByte(fixture.dataOf(1).get(2));
        JobResult result = sort("k").run(fixture.stored(1));
        assertThat(result.tasks().get(1).retried()).isOne();
        assertThat(result.notes())
                .anyMatch(note -> note.endsWith(
                        "of stage 'sort and write' was missing or damaged, and had to be computed again."));
        assertThat(result.tasks().get(1).reused())
                .isEqualTo(result.tasks().get(1).total() - 1);
        assertSortedBy("k");
    }

    @Test
    void aDamagedPlanIsNotUsed() throws Exception {
        var unused = fixture.stopAt(sort("k"), SORTING, 1);
        flipByte(filesIn(fixture.checkpoint).stream()
                .filter(file -> file.endsWith("plan"))
                .findFirst()
                .orElseThrow());
        assertThat(sort("k").run(fixture.stored(1)).notes()).anyMatch(note -> note.contains("its plan is damaged"));
        assertSortedBy("k");
    }

    @Test
    void anOutputThatIsAlwaysLostFailsTheJobByName() {
        assertThatThrownBy(() -> fixture.schedule(sort("k"), (stage, task) -> {
                    if (stage.name().equals(SORTING)) {
                        Files.delete(fixture.dataOf(0).get(2));
                    }
                }))
                .isInstanceOf(JobException.class)
                .hasMessageStartingWith("The output of task 2 of stage 'read' was lost 4 times");
        assertThat(fixture.out).doesNotExist();
    }

    @Test
    void aTaskMayRunTwiceAtOnce() throws Exception {
        TaskJob job = TaskJob.of(sort("k"));
        ExecutorService other = Executors.newSingleThreadExecutor();
        try (TaskServer first = new TaskServer(job, fixture.stored(1));
                TaskServer second = new TaskServer(job, fixture.stored(1))) {
            var unused = ScheduledRun.run(job, fixture.stored(1), stage -> {
                List<TaskScheduler.Outcome> outcomes = new ArrayList<>();
                for (int task : stage.pending()) {
                    Future<?> speculative = other.submit(() -> second.run(stage, task));
                    outcomes.add(first.run(stage, task));
                    assertThat(speculative).succeedsWithin(Duration.ofMinutes(1));
                }
                return outcomes;
            });
        } finally {
            other.shutdown();
        }
        assertSortedBy("k");
    }

    @Test
    void aResumedQueryKeepsItsClock() throws Exception {
        Job job = SqlJob.builder("job.sql", """
                -- exchange: gather
                CREATE VIEW stamped AS SELECT id, now() AS stamp FROM t;
                SELECT count(DISTINCT stamp), bool_and(stamp = now()) FROM stamped
                """)
                .table("t", fixture.input.toString())
                .output(Output.to(fixture.out))
                .build();
        var unused = fixture.stopAt(job, "stamped", 1);
        assertThat(sum(job.run(fixture.stored(2)), JobResult.StageTasks::reused))
                .isOne();
        assertThat(queryDuckDb("FROM '" + fixture.out + "/*.parquet'")).containsExactly("1,true");
    }

    @Test
    void aQueryThatOpensFilesForItselfStartsAgain() throws Exception {
        Path side = Files.writeString(folder.resolve("side.csv"), "x\n1\n");
        Job job = SqlJob.builder("job.sql", "FROM '" + side + "'")
                .output(Output.to(fixture.out))
                .build();
        var unused = fixture.stopAt(job, "assemble the files", 0);
        Files.writeString(side, "x\n2\n");
        assertThat(job.run(fixture.stored(1)).notes()).anyMatch(note -> note.contains("files that are not its tables"));
        assertThat(queryDuckDb("FROM '" + fixture.out + "/*.parquet'")).containsExactly("2");
    }

    @Test
    void theResultOfSuchAQueryIsNotTakenForALaterRuns() throws Exception {
        Path side = Files.writeString(folder.resolve("side.csv"), "x\n1\n");
        Job job = SqlJob.builder("job.sql", "FROM read_csv('" + side + "')")
                .output(Output.to(fixture.out))
                .build();
        commitAndLeaveTheCheckpoint(job);
        Files.writeString(side, "x\n2\n");
        assertThatThrownBy(() -> job.run(fixture.stored(1))).hasMessageContaining("is not empty");
    }

    @Test
    void aCommittedResultIsFoundUnlessItMayBeAnEarlierOne() throws Exception {
        commitAndLeaveTheCheckpoint(sort("k"));
        assertThat(sort("k").run(fixture.stored(1)).notes())
                .anyMatch(note -> note.startsWith("An earlier run had committed"));
        commitAndLeaveTheCheckpoint(
                sort(fixture.input.toString(), Output.to(fixture.out).withOverwrite()));
        assertThatThrownBy(() -> sort("k").run(fixture.stored(1))).hasMessageContaining("is not empty");
    }

    /** A folder with files in the place of another job's plan cannot be deleted, and other jobs go first. */
    private void commitAndLeaveTheCheckpoint(Job job) throws Exception {
        Path obstacle = fixture.checkpoint.resolve("_tailrace-checkpoint/" + "a".repeat(32) + "/plan/x");
        Files.createDirectories(obstacle);
        assertThat(job.run(fixture.stored(1)).notes()).anyMatch(note -> note.contains("could not be emptied"));
        Files.delete(obstacle);
        Files.delete(obstacle.getParent());
    }

    private Job sort(String input, Output output) {
        return new SortJob(List.of(input), List.of(SortKey.ascending("k")), 2, output);
    }

    @Test
    void anOutputThatWasFilledIsRefusedAndOverwritingItLosesNoTask() throws Exception {
        int ran = fixture.stopAt(sort("k"), SORTING, 3);
        var unused = sort("s").run(fixture.pipelined(1).build());
        assertThatThrownBy(() -> sort("k").run(fixture.stored(1)))
                .isInstanceOfSatisfying(
                        JobException.class, e -> assertThat(e.isRefusal()).isTrue())
                .hasMessageContaining("is not empty");
        Path relative = Path.of("").toAbsolutePath().relativize(folder);
        Job respelled = sort(
                "./" + relative + "/in/", Output.to(relative.resolve("./out")).withOverwrite());
        assertThat(sum(respelled.run(fixture.stored(2)), JobResult.StageTasks::reused))
                .isEqualTo(ran);
        assertSortedBy("k");
    }

    @Test
    void anotherJobsCheckpointIsNamedAtOnceUnlessThisJobHasOneToo() throws Exception {
        int ran = fixture.stopAt(sort("k"), SORTING, 3);
        CompletableFuture<String> shown = new CompletableFuture<>();
        JobOptions listening = fixture.stored(1).toBuilder()
                .progress(now -> now.notes().forEach(shown::complete))
                .build();
        assertThatThrownBy(() -> fixture.schedule(sort("s"), listening, (stage, task) -> {
                    throw JobException.failed(
                            shown.orTimeout(1, TimeUnit.MINUTES).join());
                }))
                .hasMessageEndingWith("was of another job, so it was not used.");
        JobResult result = sort("k").run(fixture.stored(1));
        assertThat(sum(result, JobResult.StageTasks::reused)).isEqualTo(ran);
        assertThat(result.notes()).noneMatch(note -> note.contains("another job"));
    }

    @Test
    void standardInputAndACheckpointInTheOutputAreRefused() {
        Job piped = new ShuffleJob(List.of("-"), List.of(), 2, Output.to(fixture.out));
        assertThatThrownBy(() -> piped.run(fixture.stored(2)))
                .isInstanceOfSatisfying(
                        JobException.class, e -> assertThat(e.isRefusal()).isTrue())
                .hasMessageStartingWith("Standard input cannot be read again");
        assertThat(fixture.checkpoint).isEmptyDirectory();
        JobOptions inside = fixture.pipelined(1)
                .checkpoint(fixture.out.resolve("c").toString())
                .build();
        assertThatThrownBy(() -> sort("k").run(inside)).hasMessageContaining("would hold the checkpoint");
    }
}
