package io.tailrace.spark.internal;

import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobProgress;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.internal.checkpoint.ScheduledRun;
import io.tailrace.jobs.internal.checkpoint.TaskJob;
import io.tailrace.jobs.internal.checkpoint.TaskScheduler;
import io.tailrace.spark.internal.CheckpointedTasks.TaskReport;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import org.apache.spark.SparkContext;

/**
 * The driver's side of one run of a job with a checkpoint. The driver plans and commits, and each stage is a Spark job
 * with a task for each of its own. Rows pass through the checkpoint and never through Spark, so an executor holds nothing
 * but its running tasks.
 */
public final class CheckpointedRun {
    private final RetryableStage stages;
    private final CheckpointedTasks tasks;

    /** Executors are numbered as they first end a task. */
    private final Map<String, Integer> workerOfExecutor = new HashMap<>();

    /** The end of the progress line, while a stage runs. */
    private volatile String tasksDone = "";

    public CheckpointedRun(SparkContext spark, JobRecipe recipe, Duration slotTimeout) {
        stages = new RetryableStage(spark, slotTimeout);
        int localSlots = spark.isLocal() ? SlotAvailabilityCheck.runningSlots(spark) : 0;
        tasks = new CheckpointedTasks(UUID.randomUUID().toString(), recipe, localSlots);
    }

    /** The driver's own recipe makes the same job as the executors', but with its output and listener. */
    public JobResult run(Function<Path, JobRecipe.ConfiguredJob> ownRecipe) throws InterruptedException {
        JobRecipe.ConfiguredJob own = ownRecipe.apply(ExecutorResources.temp(0));
        JobOptions requested = own.options();
        if (requested.checkpoint().isEmpty()) {
            throw new IllegalArgumentException("A job that runs as tasks needs a checkpoint.");
        }
        TaskJob job = TaskJob.of(own.job()); // Refuses a wrong job before it waits for a slot.
        // The plan depends on a task's memory, which the settings do not always tell.
        MemoryShare share = stages.run("measure a slot", 1, tasks::measureMemory, soFar -> false)
                .get(0);
        List<String> notes = new ArrayList<>(share.shortfall(requested).stream().toList());
        if (requested.workers().count() > 1) {
            notes.add("With --checkpoint, Spark decides how many tasks run at once, so --workers was not used.");
        }
        JobOptions options = requested.toBuilder()
                .memoryBytes(share.budgetBytes(requested))
                .progress(now -> requested.progress().accept(withTasksDone(now)))
                .build();
        try {
            return withNotes(ScheduledRun.run(job, options, this::runStage), notes);
        } finally {
            IdleExecutors.closeRun(tasks.runId());
        }
    }

    private List<TaskScheduler.Outcome> runStage(TaskScheduler.Stage stage) throws InterruptedException {
        int count = stage.pending().size();
        CheckpointedTasks serializable = tasks;
        try {
            List<TaskReport> reports = stages.run(stage.name(), count, task -> serializable.run(stage, task), soFar -> {
                tasksDone = ", " + soFar.size() + " of " + count + " tasks done";
                // Whatever the other tasks make of the lost output would be invalid.
                return soFar.stream().anyMatch(report -> report.outcome() instanceof TaskScheduler.InputLost);
            });
            List<TaskScheduler.Outcome> outcomes = new ArrayList<>();
            for (TaskReport report : reports) {
                int worker = workerOfExecutor.computeIfAbsent(report.executorId(), id -> workerOfExecutor.size());
                outcomes.add(report.outcome().by(worker, report.attempt()));
            }
            return outcomes;
        } finally {
            tasksDone = "";
        }
    }

    /** The rows that the driver has read are samples, and no measure of the job. */
    private JobProgress withTasksDone(JobProgress driver) {
        return new JobProgress(driver.phase() + tasksDone, 0, 0, 0, driver.notes());
    }

    private static JobResult withNotes(JobResult result, List<String> more) {
        List<String> notes = new ArrayList<>(result.notes());
        notes.addAll(more);
        return new JobResult(
                result.workers(),
                result.parts(),
                notes,
                result.profile(),
                result.elapsed(),
                result.columns(),
                result.rowsReadByWorker(),
                result.printedRows(),
                result.tasks());
    }
}
