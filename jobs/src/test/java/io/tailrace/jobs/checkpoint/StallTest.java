package io.tailrace.jobs.checkpoint;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.Workers;
import io.tailrace.jobs.internal.checkpoint.ScheduledRun;
import io.tailrace.jobs.internal.checkpoint.StoredStage;
import io.tailrace.jobs.internal.checkpoint.TaskAttempt;
import io.tailrace.jobs.internal.checkpoint.TaskJob;
import io.tailrace.jobs.internal.checkpoint.TaskProgram;
import io.tailrace.jobs.internal.checkpoint.TaskServer;
import io.tailrace.jobs.internal.checkpoint.TaskStage;
import io.tailrace.jobs.internal.checkpoint.WorkerLoop;
import io.tailrace.jobs.internal.output.OutputFolder;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.QueryOptions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tasks that block outside DuckDB, as on a hung file system, while no worker waits for another. */
class StallTest {
    private static final TaskJob JOB = new TaskJob("block", Optional.empty(), Blocking::new);

    @TempDir
    Path folder;

    private JobOptions.Builder options(int workers) {
        return JobOptions.builder()
                .workers(Workers.inProcess(workers))
                .temp(folder)
                .checkpoint(folder.resolve("checkpoint").toString());
    }

    private JobOptions impatient(int workers) {
        return options(workers)
                .query(QueryOptions.builder()
                        .stallTimeout(Duration.ofMillis(500))
                        .build())
                .build();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void failTheJob(int workers) {
        assertThatThrownBy(() -> WorkerLoop.run(JOB, impatient(workers))).hasMessageContaining("made no progress");
    }

    @Test
    void failTheirExecutor() {
        try (TaskServer executor = new TaskServer(JOB, impatient(1))) {
            assertThatThrownBy(
                            () -> ScheduledRun.run(JOB, options(1).build(), stage -> List.of(executor.run(stage, 0))))
                    .hasMessageStartingWith("A worker made no progress for 0.5 s: check that the checkpoint " + folder);
        }
    }

    private record Blocking(WorkerContext context) implements TaskProgram, TaskStage {
        @Override
        public Map<String, String> identity() {
            return Map.of();
        }

        @Override
        public Optional<OutputFolder> destination() {
            return Optional.empty();
        }

        @Override
        public Plan plan(Worker worker) {
            return () -> List.of(this);
        }

        @Override
        public String name() {
            return "block";
        }

        @Override
        public List<Integer> inputs() {
            return List.of();
        }

        @Override
        public List<Range> tasks(List<StoredStage> inputs) {
            return List.of(Range.of(0, 1), Range.of(1, 2));
        }

        @Override
        public int slots() {
            return 1;
        }

        @Override
        public void run(TaskAttempt attempt) throws Exception {
            CompletableFuture<Exception> cancelled = new CompletableFuture<>();
            context.duckDb().onCancel(cancelled::complete);
            throw cancelled.get(1, TimeUnit.MINUTES);
        }
    }
}
