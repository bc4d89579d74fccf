package io.tailrace.spark.internal;

import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.internal.checkpoint.TaskJob;
import io.tailrace.jobs.internal.checkpoint.TaskScheduler;
import io.tailrace.jobs.internal.checkpoint.TaskServer;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.Serializable;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;

/**
 * The executors' side of one run of a job with a checkpoint.
 *
 * @param localSlots the slots of Spark's local mode, or 0 on a cluster
 */
record CheckpointedTasks(String runId, JobRecipe recipe, int localSlots) implements Serializable {
    /** How a task ended, where, and in which of its attempts, counted from 0. */
    record TaskReport(TaskScheduler.Outcome outcome, String executorId, int attempt) implements Serializable {}

    /** What a task of this run is granted. */
    MemoryShare measureMemory(TaskContext task) {
        try (ExecutorMemoryGrant grant = grant(task)) {
            return grant.acquire();
        }
    }

    /** Runs the stage's pending task whose place among them is the Spark task's partition. */
    TaskReport run(TaskScheduler.Stage stage, TaskContext task) throws InterruptedException {
        try (ExecutorMemoryGrant grant = grant(task)) {
            MemoryShare share = grant.acquire();
            IdleExecutors.Key key = new IdleExecutors.Key(runId, share.grantedBytes());
            TaskServer executor = IdleExecutors.takeOrOpen(key, () -> open(share, task));
            TaskScheduler.Outcome outcome;
            try {
                outcome = executor.run(stage, stage.pending().get(task.partitionId()));
            } catch (Throwable e) {
                executor.close();
                throw e;
            }
            IdleExecutors.keep(key, executor);
            return new TaskReport(outcome, SparkEnv.get().executorId(), task.attemptNumber());
        }
    }

    private ExecutorMemoryGrant grant(TaskContext task) {
        int slots = localSlots > 0 ? localSlots : ExecutorResources.slots();
        return new ExecutorMemoryGrant(task.taskMemoryManager(), SparkEnv.get().conf(), slots);
    }

    private TaskServer open(MemoryShare share, TaskContext task) {
        JobRecipe.ConfiguredJob made =
                JobErrors.refuseIfInvalid(() -> recipe.make(ExecutorResources.temp(task.partitionId())));
        JobOptions options = made.options().toBuilder()
                .memoryBytes(share.budgetBytes(made.options()))
                .threads(made.options().threads().orElse(ExecutorResources.threads(task)))
                .progress(onlyTheDriverReports -> {})
                .build();
        return new TaskServer(TaskJob.of(made.job()), options);
    }
}
