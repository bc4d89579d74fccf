package io.tailrace.jobs.checkpoint;

import static io.tailrace.jobs.sql.Samples.queryDuckDb;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.jobs.Job;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Workers;
import io.tailrace.jobs.internal.checkpoint.ScheduledRun;
import io.tailrace.jobs.internal.checkpoint.TaskJob;
import io.tailrace.jobs.internal.checkpoint.TaskScheduler;
import io.tailrace.jobs.internal.checkpoint.TaskServer;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import io.tailrace.jobs.internal.sql.distribute.PlannerLimits;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;

/** A table in eight files, a checkpoint, and ways to run, stop and inspect jobs that use them. */
final class CheckpointFixture implements AutoCloseable {
    static final int ROWS = 24_000;

    final Path folder;
    final Path input;
    final Path checkpoint;
    final Path out;

    /** Half of the rows have one k. */
    CheckpointFixture(Path folder) throws IOException, SQLException {
        this.folder = folder;
        input = Files.createDirectory(folder.resolve("in"));
        checkpoint = folder.resolve("checkpoint");
        out = folder.resolve("out");
        System.setProperty(TaskSizes.TASK_BYTES_PROPERTY, "100000");
        System.setProperty(PlannerLimits.SMALL_ROWS_PROPERTY, "0");
        String[] copies = new String[8];
        Arrays.setAll(
                copies,
                file ->
                        "COPY (SELECT i AS id, CASE WHEN i % 2 = 0 THEN 7 ELSE nullif(hash(i) % 1000, 0)::INT END AS k, i % 3 AS g, md5(i::VARCHAR) AS s FROM range("
                                + ROWS + ") t(i) WHERE i % 8 = " + file + ") TO '" + input.resolve(file + ".parquet")
                                + "'");
        var unused = queryDuckDb(String.join(";", copies) + "; SELECT 1");
    }

    List<String> inputs() {
        return List.of(input.toString());
    }

    JobOptions.Builder pipelined(int workers) {
        return JobOptions.builder().workers(Workers.inProcess(workers)).temp(folder);
    }

    JobOptions stored(int workers) {
        return pipelined(workers).checkpoint(checkpoint.toString()).build();
    }

    /** Is told of each task before it runs. */
    @FunctionalInterface
    interface Hook {
        void before(TaskScheduler.Stage stage, int task) throws IOException;
    }

    /** Runs the job as an engine would, on an executor that shares nothing with the coordinator. */
    JobResult schedule(Job job, Hook hook) throws InterruptedException {
        return schedule(job, stored(1), hook);
    }

    JobResult schedule(Job job, JobOptions options, Hook hook) throws InterruptedException {
        TaskJob tasks = TaskJob.of(job);
        try (TaskServer executor = new TaskServer(tasks, options)) {
            return ScheduledRun.run(tasks, options, stage -> {
                List<TaskScheduler.Outcome> outcomes = new ArrayList<>();
                for (int task : stage.pending()) {
                    try {
                        hook.before(stage, task);
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                    outcomes.add(executor.run(stage, task));
                    if (outcomes.get(outcomes.size() - 1) instanceof TaskScheduler.InputLost) {
                        break;
                    }
                }
                return outcomes;
            });
        }
    }

    /** Fails the job just before this task, and returns how many had run. */
    int stopAt(Job job, String stageName, int stoppedTask) {
        AtomicInteger ran = new AtomicInteger();
        assertThatThrownBy(() -> schedule(job, (stage, task) -> {
                    if (stage.name().equals(stageName) && task == stoppedTask) {
                        throw JobException.failed("Stopped.");
                    }
                    ran.incrementAndGet();
                }))
                .hasMessage("Stopped.");
        assertThat(out).doesNotExist();
        return ran.get();
    }

    /** The data objects of a stage's tasks, in the tasks' order. */
    List<Path> dataOf(int stage) throws IOException {
        return filesIn(checkpoint).stream()
                .filter(file -> file.toString().matches(".*/[0-9a-f]{32}-" + stage + "-[0-9a-f]{32}/.*data.*"))
                .toList();
    }

    static void flipByte(Path file) throws IOException {
        byte[] bytes = Files.readAllBytes(file);
        bytes[bytes.length / 2] ^= 1;
        Files.write(file, bytes);
    }

    static List<Path> filesIn(Path tree) throws IOException {
        try (Stream<Path> files = Files.walk(tree)) {
            return files.filter(Files::isRegularFile).sorted().toList();
        }
    }

    static int sum(JobResult result, ToIntFunction<JobResult.StageTasks> count) {
        return result.tasks().stream().mapToInt(count).sum();
    }

    /** Each row of a result after its file's path below the folder, in the order of the files. */
    static List<String> rowsOf(Path result, String extension) throws SQLException {
        String reader =
                extension.startsWith("csv") ? "read_csv" : extension.equals("jsonl") ? "read_json" : "read_parquet";
        return queryDuckDb(
                "SELECT substr(filename, " + (result.toString().length() + 2) + "), * EXCLUDE (filename) FROM " + reader
                        + "('" + result + "/**/part-*." + extension + "', filename = true)");
    }

    @Override
    public void close() {
        System.clearProperty(TaskSizes.TASK_BYTES_PROPERTY);
        System.clearProperty(PlannerLimits.SMALL_ROWS_PROPERTY);
        System.clearProperty(PlannerLimits.BROADCAST_BYTES_PROPERTY);
    }
}
