package io.tailrace.spark;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.JobResult.StageTasks;
import io.tailrace.jobs.SqlJob;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Jobs with a checkpoint, in Spark's local mode, whose tasks share the static fields with the tests. */
class SparkJobTest {
    private static final int FILES = 3;
    private static final int ROWS = 300;
    private static final String SUM = """
            -- exchange: gather
            CREATE VIEW numbers AS SELECT %s AS n FROM t;
            SELECT count(*) AS count, sum(n) AS sum FROM numbers
            """;
    private static final String ANSWER = "count,sum\n" + ROWS + "," + ROWS * (ROWS - 1) / 2 + "\n";
    private static final StringWriter PRINTED = new StringWriter();

    /** Each attempt that Spark has started. */
    private static final Queue<TaskContext> ATTEMPTS = new ConcurrentLinkedQueue<>();

    private static volatile Consumer<TaskContext> beforeTask;
    private static volatile Path temp;
    private static SparkContext spark;

    @TempDir
    Path folder;

    /** Calls {@link #beforeTask}. */
    public static final class HookPlugin implements SparkPlugin, ExecutorPlugin {
        @Override
        public DriverPlugin driverPlugin() {
            return null;
        }

        @Override
        public ExecutorPlugin executorPlugin() {
            return this;
        }

        @Override
        public void onTaskStart() {
            ATTEMPTS.add(TaskContext.get());
            beforeTask.accept(TaskContext.get());
        }
    }

    @BeforeAll
    static void startSpark() {
        System.setProperty(TaskSizes.TASK_BYTES_PROPERTY, "32");
        spark = new SparkContext(new SparkConf()
                .setMaster("local[1,2]") // One slot, and two attempts of a task.
                .setAppName("test")
                .set("spark.plugins", HookPlugin.class.getName())
                .set("spark.ui.enabled", "false")
                .set("spark.driver.host", "127.0.0.1"));
    }

    @AfterAll
    static void stopSpark() {
        spark.stop();
        System.clearProperty(TaskSizes.TASK_BYTES_PROPERTY);
    }

    @BeforeEach
    void writeInput() throws IOException {
        beforeTask = task -> {};
        temp = folder.resolve("temp");
        ATTEMPTS.clear();
        PRINTED.getBuffer().setLength(0);
        Path input = Files.createDirectory(folder.resolve("in"));
        for (int file = 0; file < FILES; file++) {
            Files.writeString(
                    input.resolve(file + ".csv"),
                    IntStream.range(file * ROWS / FILES, (file + 1) * ROWS / FILES)
                            .mapToObj(String::valueOf)
                            .collect(joining("\n", "id\n", "\n")));
        }
    }

    private JobResult sum(String expression) throws InterruptedException {
        String root = folder.toString();
        return SparkRunner.builder(spark).build().runJob(options -> {
            options.checkpoint(root + "/checkpoint").temp(temp);
            return SqlJob.builder("sum.sql", SUM.formatted(expression))
                    .table("t", root + "/in")
                    .printTo(PRINTED)
                    .build();
        });
    }

    private static String stageOf(TaskContext task) {
        return task.getLocalProperty("callSite.short");
    }

    private static Stream<Integer> scans() {
        return ATTEMPTS.stream().filter(task -> stageOf(task).equals("numbers")).map(TaskContext::partitionId);
    }

    private static void failAtItsEnd(TaskContext task) {
        task.addTaskCompletionListener((TaskCompletionListener) ended -> {
            throw new IllegalStateException("The machine is on fire.");
        });
    }

    @Test
    void onlyTheTaskThatFailedRunsAgain() throws InterruptedException {
        beforeTask = task -> {
            if (stageOf(task).equals("numbers") && task.partitionId() == 1 && task.attemptNumber() == 0) {
                failAtItsEnd(task);
            }
        };

        JobResult result = sum("id");

        assertThat(PRINTED).hasToString(ANSWER);
        assertThat(scans()).containsExactlyInAnyOrder(0, 1, 1, 2);
        assertThat(result.tasks().get(0)).isEqualTo(new StageTasks("numbers", FILES, 0, 1));
        assertThat(folder.resolve("checkpoint")).isEmptyDirectory();
        assertThat(temp).isEmptyDirectory();
    }

    @Test
    void aLostOutputIsComputedAgain() throws InterruptedException {
        AtomicBoolean deleted = new AtomicBoolean();
        beforeTask = task -> {
            if (scans().count() == FILES && !stageOf(task).equals("numbers") && !deleted.getAndSet(true)) {
                deleteAnOutput();
            }
        };

        JobResult result = sum("id");

        assertThat(PRINTED).hasToString(ANSWER);
        assertThat(scans()).hasSize(FILES + 1);
        assertThat(result.tasks().get(0)).isEqualTo(new StageTasks("numbers", FILES, 0, 1));
    }

    private void deleteAnOutput() {
        try (Stream<Path> files = Files.walk(folder.resolve("checkpoint"))) {
            Files.delete(files.filter(file -> file.getFileName().toString().startsWith("data-"))
                    .findFirst()
                    .orElseThrow());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void aJobThatSparkGaveUpOnResumes() throws InterruptedException {
        beforeTask = task -> {
            if (stageOf(task).equals("numbers") && task.partitionId() == FILES - 1) {
                failAtItsEnd(task);
            }
        };
        assertThatThrownBy(() -> sum("id"))
                .isInstanceOf(JobException.class)
                .hasMessageStartingWith("Spark gave up on the job.")
                .hasMessageContaining("The machine is on fire.");
        assertThat(PRINTED).hasToString("");
        ATTEMPTS.clear();

        JobResult result = sum("id");

        assertThat(PRINTED).hasToString(ANSWER);
        assertThat(scans()).isEmpty();
        assertThat(result.tasks().get(0)).isEqualTo(new StageTasks("numbers", FILES, FILES, 0));
    }

    @Test
    void aTaskThatAlwaysFailsGivesItsOwnMessage() {
        assertThatThrownBy(() -> sum("(id * 2)::TINYINT"))
                .hasMessageStartingWith("Spark gave up on the job. sum.sql")
                .hasMessageContaining("out of range");
    }

    @Test
    void aTasksRefusalIsReportedAndNotRetried() {
        beforeTask = task -> {
            if (stageOf(task).equals("numbers")) {
                temp = folder.resolve("in/0.csv");
            }
        };

        assertThatThrownBy(() -> sum("id"))
                .isInstanceOfSatisfying(
                        JobException.class,
                        failure -> assertThat(failure.isRefusal()).isTrue())
                .hasMessageStartingWith("Cannot keep temporary files");
        assertThat(scans()).isNotEmpty().doesNotHaveDuplicates();
    }

    @Test
    void aClashOfLibrariesSaysHowToSubmit() {
        String checkpoint = folder.resolve("checkpoint").toString();
        SparkRunner.JobFactory factory = options -> {
            options.checkpoint(checkpoint).node(node -> {
                throw new NoSuchMethodError("isSetVARIANT");
            });
            return SqlJob.builder("one.sql", "SELECT 1").printTo(PRINTED).build();
        };

        assertThatThrownBy(() -> SparkRunner.builder(spark).build().runJob(factory))
                .hasMessageContainingAll("isSetVARIANT", "spark.executor.userClassPathFirst");
    }

    @Test
    void aJobWithoutACheckpointIsRefusedBeforeAnyTask() {
        assertThatThrownBy(() -> SparkRunner.builder(spark)
                        .build()
                        .runJob(options -> SqlJob.builder("one.sql", "SELECT 1")
                                .printTo(PRINTED)
                                .build()))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("needs a checkpoint");
        assertThat(ATTEMPTS).isEmpty();
    }
}
