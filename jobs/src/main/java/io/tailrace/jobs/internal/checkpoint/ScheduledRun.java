package io.tailrace.jobs.internal.checkpoint;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Workers;
import io.tailrace.jobs.internal.launch.JobRunner;
import io.tailrace.jobs.internal.launch.SoloProgram;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Coordinates a job whose tasks a {@link TaskScheduler} has run elsewhere. */
public final class ScheduledRun implements SoloProgram {
    private final TaskJob job;
    private final TaskScheduler scheduler;

    @GuardedBy("this")
    private @Nullable Thread scheduling;

    private ScheduledRun(TaskJob job, TaskScheduler scheduler) {
        this.job = job;
        this.scheduler = scheduler;
    }

    /** It plans for executors that have as much memory as these options give. Their workers are ignored. */
    public static JobResult run(TaskJob job, JobOptions options, TaskScheduler scheduler) throws InterruptedException {
        return JobRunner.runAlone(
                options.toBuilder().workers(Workers.inProcess(1)).build(), new ScheduledRun(job, scheduler));
    }

    @Override
    public Map<String, String> identity() {
        return Map.of();
    }

    @Override
    public JobResult run(Worker team, Worker alone, OutputCommitter output) throws Exception {
        long startNanos = System.nanoTime();
        WorkerContext context = alone.context();
        context.duckDb().onCancel(cause -> interruptScheduler());
        StoredResult result;
        try (CheckpointFolder folder = new CheckpointFolder(job, context)) {
            result = new Coordinator(job, alone, folder, output).run((executor, stage) -> schedule(stage, context));
        }
        team.query()
                .finishAsync()
                .exceptionally(cancelledAfterTheCommit -> null)
                .join();
        return result.toResult(job.output(), 1, startNanos);
    }

    private List<TaskScheduler.Outcome> schedule(TaskScheduler.Stage stage, WorkerContext context)
            throws InterruptedException {
        synchronized (this) {
            scheduling = Thread.currentThread();
        }
        try (Heartbeat alive = new Heartbeat(context)) {
            context.keepAlive();
            return scheduler.run(stage);
        } finally {
            synchronized (this) {
                scheduling = null;
                Thread.interrupted();
            }
        }
    }

    private synchronized void interruptScheduler() {
        if (scheduling != null) {
            scheduling.interrupt();
        }
    }
}
