package io.tailrace.jobs.internal.checkpoint;

import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.TaskOutputException;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.output.OutputFolder;
import io.tailrace.jobs.internal.storage.LockedFolder;
import io.tailrace.jobs.internal.worker.PlanJournal;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.Compression;
import io.tailrace.stored.ExchangeStore;
import io.tailrace.stored.StoredExchange;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One process's copy of a job's plan, from which it runs any task. Tasks of one stage may run at once. */
final class TaskExecutor {
    private static final int BATCH_ROWS = 1 << 15;
    private static final long MAX_WRITER_BYTES = 64 << 20;
    private static final long MAX_READER_BYTES = 32 << 20;
    private static final long MIN_BUFFER_BYTES = 1 << 20;

    private final Worker worker;
    private final WorkerContext context;
    private final CheckpointFolder folder;
    private final TaskProgram program;
    private final boolean foldsCase;
    private TaskProgram.Plan plan;
    private List<TaskStage> stages = List.of();
    private StoredPlan stored;

    /** The inputs of the latest stage. */
    @GuardedBy("this")
    private final Map<StoredStage.Reference, StoredStage> resolved = new HashMap<>();

    /** Plans the job, and stores the plan. It refuses an output that cannot be written. */
    static TaskExecutor plan(TaskJob job, Worker worker, CheckpointFolder folder, OutputCommitter output)
            throws Exception {
        worker.context().journal().record();
        TaskExecutor executor = new TaskExecutor(
                job, worker, folder, destination -> output.stage(destination).foldsCase(), null);
        folder.write(CheckpointFolder.PLAN, executor.stored);
        return executor;
    }

    /** Reaches a plan that was stored. It throws a {@link PlanJournal.MismatchException} if it reaches another. */
    static TaskExecutor replay(TaskJob job, Worker worker, CheckpointFolder folder, StoredPlan stored)
            throws Exception {
        worker.context().journal().replay(stored.decisions());
        return new TaskExecutor(job, worker, folder, destination -> false, stored);
    }

    /** Like {@link #replay}, for a process that has been given tasks. */
    static TaskExecutor load(TaskJob job, Worker worker, CheckpointFolder folder, StageOrder order) throws Exception {
        try {
            return replay(job, worker, folder, planOf(order, folder));
        } catch (PlanJournal.MismatchException e) {
            throw JobException.failed(
                    "This worker differs from the job's plan in " + e.getMessage()
                            + ": give all the same command and release, on files that nothing is changing.",
                    e);
        }
    }

    private static StoredPlan planOf(StageOrder order, CheckpointFolder folder) throws IOException {
        return folder.read(CheckpointFolder.PLAN, StoredPlan.class)
                .filter(plan -> plan.id().equals(order.plan()) && plan.givenUp().size() == order.revision())
                .orElseThrow(() -> JobException.failed("This worker does not find the job's plan in "
                        + folder.location() + ": give all the same command, with a --checkpoint that they share."));
    }

    private TaskExecutor(
            TaskJob job,
            Worker worker,
            CheckpointFolder folder,
            Predicate<OutputFolder> probeCase,
            @Nullable StoredPlan replayed)
            throws Exception {
        this.worker = worker;
        this.context = worker.context();
        this.folder = folder;
        PlanJournal journal = context.journal();
        try {
            program = job.program().apply(context);
            for (Map.Entry<String, String> entry : program.identity().entrySet()) {
                journal.expect(entry.getKey(), entry.getValue());
            }
            foldsCase = journal.settle(
                    "folds case",
                    Boolean.class,
                    () -> program.destination().filter(probeCase).isPresent());
            plan = program.plan(worker);
            listStages();
            if (replayed != null) {
                revise(replayed.givenUp());
            }
        } finally {
            // The worker's later steps, such as announcing a refusal, are no part of the plan.
            journal.stop();
        }
        stored = replayed != null ? replayed : recorded(LockedFolder.newId(), journal.listings(), List.of());
    }

    private StoredPlan recorded(String id, List<PlanJournal.Listing> listings, List<Integer> givenUp) {
        return new StoredPlan(
                StoredPlan.RELEASE,
                id,
                plan.isResumable(),
                listings,
                context.journal().decisions(),
                givenUp,
                List.of(context.notes()));
    }

    private void listStages() throws Exception {
        List<TaskStage> all = new ArrayList<>(plan.stages());
        program.destination()
                .filter(destination -> !destination.isStream())
                .ifPresent(destination -> all.add(new AssembleStage(worker, destination, all.size() - 1)));
        stages = all;
        context.journal()
                .expect(
                        "the stages",
                        all.stream()
                                .map(stage -> stage.name() + stage.inputs() + stage.rows())
                                .collect(joining()));
    }

    private void revise(List<Integer> givenUp) throws Exception {
        for (int stage : givenUp) {
            plan = plan.without(stage);
            listStages();
        }
    }

    /** Stores a revision of the plan, which does without this stage. */
    void giveUp(int stage) throws Exception {
        context.journal().record();
        try {
            revise(List.of(stage));
        } finally {
            context.journal().stop();
        }
        stored.notes().forEach(context::note);
        stored = recorded(
                stored.id(),
                stored.listings(),
                Stream.concat(stored.givenUp().stream(), Stream.of(stage)).toList());
        folder.write(CheckpointFolder.PLAN, stored);
    }

    /** Follows the revisions that another process has made. No task may be running. */
    void catchUp(StageOrder order) throws Exception {
        if (!order.plan().equals(stored.id())
                || order.revision() < stored.givenUp().size()) {
            throw JobException.failed("An executor was given a task of another run's plan: open one for each run.");
        } else if (order.revision() > stored.givenUp().size()) {
            StoredPlan later = planOf(order, folder);
            context.journal().replay(later.decisions());
            try {
                revise(later.givenUp()
                        .subList(stored.givenUp().size(), later.givenUp().size()));
            } finally {
                context.journal().stop();
            }
            stored = later;
        }
    }

    /** Runs an attempt of a task, and commits it. */
    TaskScheduler.Outcome run(StageOrder order, int task) throws Exception {
        long startNanos = System.nanoTime();
        Optional<TaskOutputException> lost;
        try (TaskAttempt attempt = new TaskAttempt(this, order, task, inputsOf(order))) {
            try {
                stages.get(order.number()).run(attempt);
                attempt.commit();
                return new TaskScheduler.Committed(task, 0, 0, System.nanoTime() - startNanos, attempt.rowsRead());
            } catch (Exception e) {
                lost = attempt.lostInput();
                if (lost.isEmpty()) {
                    throw e;
                }
            }
        } catch (Exception e) {
            lost = TaskOutputException.find(e);
            if (lost.isEmpty()) {
                throw e;
            }
        }
        TaskOutputException cause = lost.get();
        return new TaskScheduler.InputLost(
                task, cause.exchange(), cause.task(), cause.attemptId().orElse(""), JobErrors.reason(cause) + ".");
    }

    private synchronized List<StoredStage> inputsOf(StageOrder order) throws IOException {
        resolved.keySet().retainAll(order.inputs());
        List<StoredStage> inputs = new ArrayList<>();
        for (StoredStage.Reference wanted : order.inputs()) {
            StoredStage input = resolved.get(wanted);
            if (input == null) {
                input = resolve(wanted.number(), wanted.exchange(), wanted.tasks());
                if (!input.reference().equals(wanted)) {
                    // To go on would store, under the old lineage's name, rows that come from the new.
                    throw new TaskOutputException(
                            wanted.exchange(),
                            0,
                            "",
                            "An output of stage '" + stages.get(wanted.number()).name() + "' has been replaced.",
                            null);
                }
                resolved.put(wanted, input);
            }
            inputs.add(input);
        }
        return inputs;
    }

    /** Pins the attempts that are committed now. */
    StoredStage resolve(int number, String name, int tasks) throws IOException {
        StoredExchange exchange = describe(number, name, stages.get(number).rows());
        return new StoredStage(number, store(), exchange, store().outputs(exchange, tasks));
    }

    /** The outputs that a stage has so far. */
    StoredStage committed(StageOrder order) throws IOException {
        StoredExchange exchange = describe(
                order.number(), order.exchange(), stages.get(order.number()).rows());
        return new StoredStage(
                order.number(), store(), exchange, store().outputs(exchange, store().committedTasks(order.exchange())));
    }

    /** The node's memory is free for the tasks' buffers: half of it for their writers, and a quarter for their readers. */
    StoredExchange describe(int number, String name, TaskStage.Rows rows) {
        long bytes = context.resources().exchangeBytes() / context.resources().threads();
        int readers = stages.stream()
                .filter(stage -> stage.inputs().contains(number))
                .mapToInt(stage -> stage.inputs().size())
                .max()
                .orElse(1);
        StoredExchange.Builder builder = StoredExchange.builder(name, rows.schema())
                .partitioning(rows.partitioning(), rows.partitions())
                .batchRows(BATCH_ROWS)
                .compression(
                        rows.equals(PieceRows.ROWS)
                                ? Compression.NONE
                                : context.options().wireCompression())
                .writerBufferBytes(Math.max(MIN_BUFFER_BYTES, Math.min(MAX_WRITER_BYTES, bytes / 2)))
                .readerBufferBytes(Math.max(MIN_BUFFER_BYTES, Math.min(MAX_READER_BYTES, bytes / 4 / readers)));
        return JobErrors.refuseIfInvalid((rows.order().isEmpty() ? builder : builder.mergeBy(rows.order()))::build);
    }

    List<String> notesOfTasks() {
        return Stream.of(context.notes())
                .filter(note -> !stored.notes().contains(note))
                .toList();
    }

    JobException cannotStore(IOException cause) {
        return folder.cannotStore(cause);
    }

    StoredPlan stored() {
        return stored;
    }

    TaskProgram.Plan plan() {
        return plan;
    }

    Optional<OutputFolder> destination() {
        return program.destination();
    }

    /** Those of the plan, and then the one that assembles the files unless the result is a stream. */
    List<TaskStage> stages() {
        return stages;
    }

    boolean foldsCase() {
        return foldsCase;
    }

    ExchangeStore store() {
        return folder.store();
    }

    Worker worker() {
        return worker;
    }

    WorkerContext context() {
        return context;
    }
}
