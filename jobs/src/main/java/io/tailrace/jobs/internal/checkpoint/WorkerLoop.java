package io.tailrace.jobs.internal.checkpoint;

import static java.util.Objects.requireNonNull;

import io.tailrace.error.ExchangeException;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.internal.input.fetch.ChunkedGather;
import io.tailrace.jobs.internal.launch.JobRunner;
import io.tailrace.jobs.internal.launch.SoloProgram;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.worker.Worker;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a job's tasks on its own workers. Worker 0 coordinates, and tells the others of each stage. All take their turns
 * of its pending tasks, and report the outcomes. The loss of a worker fails the run.
 */
public final class WorkerLoop implements SoloProgram {
    private final TaskJob job;
    private final JobOptions options;

    /** From worker 0: a stage to run, or else the result. */
    record Announcement(
            TaskScheduler.@Nullable Stage stage, @Nullable StoredResult result) {}

    /** From each worker. */
    record Outcomes(List<TaskScheduler.Committed> committed, List<TaskScheduler.InputLost> lost) {}

    private WorkerLoop(TaskJob job, JobOptions options) {
        this.job = job;
        this.options = options;
    }

    public static JobResult run(TaskJob job, JobOptions options) throws InterruptedException {
        return JobRunner.runAlone(options, new WorkerLoop(job, options));
    }

    @Override
    public Map<String, String> identity() {
        return Map.of(
                "the command",
                job.command() + (job.overwrites() ? ", overwriting" : ""),
                "the use of --checkpoint",
                "a checkpoint");
    }

    @Override
    public JobResult run(Worker team, Worker alone, OutputCommitter output) throws Exception {
        long startNanos = System.nanoTime();
        StoredResult result;
        try (CheckpointFolder folder = new CheckpointFolder(job, alone.context())) {
            result = team.query().rank() == 0 ? lead(team, alone, folder, output) : follow(team, alone, folder);
        }
        team.query().finishAsync().exceptionally(lostAfterTheOutcome -> null).join();
        return result.toResult(job.output(), options.workers().count(), startNanos);
    }

    private StoredResult lead(Worker team, Worker alone, CheckpointFolder folder, OutputCommitter output)
            throws Exception {
        StoredResult result;
        try {
            result = new Coordinator(job, alone, folder, output).run((executor, stage) -> {
                var unused = announce(team, () -> List.of(new Announcement(stage, null)));
                return runShare(team, stage, order -> executor);
            });
        } catch (JobException e) {
            if (e.isRefusal() && !team.query().outcome().isDone()) {
                // The others are waiting for an announcement, and end with the same refusal.
                var unused = announce(team, () -> {
                    throw e;
                });
            }
            throw e;
        }
        try {
            var unused = announce(team, () -> List.of(new Announcement(null, result)));
        } catch (ExchangeException workerLost) {
            // The result stands, whether or not the others hear of it.
        }
        return result;
    }

    private StoredResult follow(Worker team, Worker alone, CheckpointFolder folder) throws Exception {
        TaskExecutor[] loaded = new TaskExecutor[1];
        while (true) {
            Announcement next = announce(team, List::of);
            TaskScheduler.Stage stage = next.stage();
            if (stage == null) {
                return requireNonNull(next.result());
            }
            var unused = runShare(team, stage, order -> {
                if (loaded[0] == null) {
                    loaded[0] = TaskExecutor.load(job, alone, folder, order);
                }
                loaded[0].catchUp(order);
                return loaded[0];
            });
        }
    }

    private static Announcement announce(Worker team, Callable<List<Announcement>> own) throws Exception {
        return gather(team, "announcement", Announcement.class, own).get(0);
    }

    /** The team's query times this wait. */
    private static <T> List<T> gather(Worker team, String name, Class<T> type, Callable<List<T>> own) throws Exception {
        return team.context().duckDb().untimed(() -> ChunkedGather.concat(team, name, type, own));
    }

    @FunctionalInterface
    private interface ExecutorSource {
        TaskExecutor executorFor(StageOrder order) throws Exception;
    }

    /** A collective step, which returns every worker's outcomes. */
    private static List<TaskScheduler.Outcome> runShare(Worker team, TaskScheduler.Stage stage, ExecutorSource source)
            throws Exception {
        int workers = team.query().members().size();
        int rank = team.query().rank();
        List<Integer> own = IntStream.range(0, stage.pending().size())
                .filter(turn -> turn % workers == rank)
                .mapToObj(stage.pending()::get)
                .toList();
        Outcomes outcomes = new Outcomes(new CopyOnWriteArrayList<>(), new CopyOnWriteArrayList<>());
        if (!own.isEmpty()) {
            StageOrder order = CheckpointJson.read(stage.token(), StageOrder.class);
            TaskExecutor executor = source.executorFor(order);
            TaskStage work = executor.stages().get(order.number());
            own.forEach(task -> team.context()
                    .progress()
                    .expect(work.inputBytes(order.tasks().get(task))));
            Queue<Integer> waiting = new ConcurrentLinkedQueue<>(own);
            team.tasks().runAll(Collections.nCopies(Math.min(own.size(), work.slots()), () -> {
                for (Integer task; outcomes.lost().isEmpty() && (task = waiting.poll()) != null; ) {
                    TaskScheduler.Outcome outcome = executor.run(order, task);
                    if (outcome instanceof TaskScheduler.Committed done) {
                        outcomes.committed().add(done.by(rank, 0));
                    } else {
                        outcomes.lost().add((TaskScheduler.InputLost) outcome);
                    }
                }
            }));
        }
        List<TaskScheduler.Outcome> all = new ArrayList<>();
        for (Outcomes reported : gather(team, "outcomes", Outcomes.class, () -> List.of(outcomes))) {
            all.addAll(reported.committed());
            all.addAll(reported.lost());
        }
        return all;
    }
}
