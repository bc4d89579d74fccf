package io.tailrace.jobs.internal.checkpoint;

import static java.util.Objects.requireNonNull;

import io.tailrace.internal.concurrent.Waits;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Workers;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.launch.JobRunner;
import io.tailrace.jobs.internal.launch.SoloProgram;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.worker.TaskRunner;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.profile.Profile;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A worker with no peers, on a thread of its own, that runs the tasks it is given one after another. */
public final class TaskServer implements AutoCloseable {
    private static final long POLL_MILLIS = 200;

    private final TaskJob job;
    private final Thread thread;

    /** An empty element ends the worker. */
    private final BlockingQueue<Optional<TaskRequest>> requests = new LinkedBlockingQueue<>();

    /** Completes exceptionally, once the worker has released everything. */
    private final CompletableFuture<TaskScheduler.Outcome> ended = new CompletableFuture<>();

    private volatile @Nullable TaskRequest running;

    private record TaskRequest(String token, int task, CompletableFuture<TaskScheduler.Outcome> outcome) {}

    /** For one run of the job. The options' workers are ignored. */
    public TaskServer(TaskJob job, JobOptions options) {
        this.job = job;
        thread = TaskRunner.newThread(
                "tailrace-executor",
                () -> serve(options.toBuilder().workers(Workers.inProcess(1)).build()));
        thread.start();
    }

    private void serve(JobOptions options) {
        Throwable cause = JobException.failed("The executor has been closed.");
        try {
            var unused = JobRunner.runAlone(options, new SoloProgram() {
                @Override
                public Map<String, String> identity() {
                    return Map.of();
                }

                @Override
                public JobResult run(Worker team, Worker alone, OutputCommitter output) throws Exception {
                    runRequests(alone);
                    team.query().finish();
                    return new JobResult(1, List.of(), List.of(), Profile.merge(List.of()), Duration.ZERO);
                }
            });
        } catch (InterruptedException | RuntimeException | Error e) {
            cause = e;
        }
        ended.completeExceptionally(cause);
        TaskRequest unanswered = running;
        if (unanswered != null) {
            unanswered.outcome().completeExceptionally(cause);
        }
    }

    private void runRequests(Worker alone) throws Exception {
        try (CheckpointFolder folder = new CheckpointFolder(job, alone.context())) {
            TaskExecutor executor = null;
            while (true) {
                alone.context().keepAlive();
                Optional<TaskRequest> next = requests.poll(POLL_MILLIS, TimeUnit.MILLISECONDS);
                if (next == null) {
                    continue;
                } else if (next.isEmpty()) {
                    return;
                }
                StageOrder order = CheckpointJson.read(next.get().token(), StageOrder.class);
                executor = executor == null ? TaskExecutor.load(job, alone, folder, order) : executor;
                executor.catchUp(order);
                next.get().outcome().complete(executor.run(order, next.get().task()));
            }
        }
    }

    /** An interrupt stops the worker. After this has thrown, the server can only be closed. */
    public synchronized TaskScheduler.Outcome run(TaskScheduler.Stage stage, int task) throws InterruptedException {
        TaskRequest request =
                new TaskRequest(stage.token(), Objects.checkIndex(task, stage.tasks()), new CompletableFuture<>());
        running = request;
        requests.add(Optional.of(request));
        try {
            return (ended.isDone() ? ended : request.outcome()).get();
        } catch (ExecutionException e) {
            throw JobErrors.explain(requireNonNull(e.getCause()));
        } catch (InterruptedException e) {
            thread.interrupt();
            throw e;
        } finally {
            running = null;
        }
    }

    @Override
    public void close() {
        requests.add(Optional.empty());
        if (running != null) {
            thread.interrupt();
        }
        Waits.joinUninterruptibly(thread);
    }
}
