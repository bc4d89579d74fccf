package io.tailrace.jobs.internal.checkpoint;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import io.tailrace.error.TaskOutputException;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.fetch.Concurrently;
import io.tailrace.jobs.internal.output.OutputCommitter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Brings each stage in turn to have an output of every task, and goes back when one is lost.
 *
 * <p>A task need not give the same rows twice, so what was computed from a lost attempt must never be combined with its
 * replacement. Nothing has to be deleted in time for that: a stage's exchange is named by a digest of the attempts that it
 * reads. Once one of those is replaced, the stage has another name and so no outputs, and likewise all that follow from
 * it. That also holds across a kill, and for a late task of an earlier run, which writes where nobody looks.
 */
final class StageLoop {
    /** How often one task's output may be lost in a run. */
    private static final int MAX_LOSSES = 3;

    private final TaskExecutor executor;
    private final CheckpointFolder folder;
    private final OutputCommitter output;
    private final Runner runner;
    private final Consumer<String> notes;
    private final TaskTally tally = new TaskTally();
    private final List<StoredStage> complete = new ArrayList<>();
    private final Map<String, Integer> numberOfExchange = new HashMap<>();
    private final Map<List<Integer>, Integer> losses = new HashMap<>();
    private List<StoredStage.Reference> stagedFrom = List.of();
    private OutputCommitter.@Nullable Staging staging;

    /** The latest order to assemble files in {@link #staging}. */
    private @Nullable StageOrder assembly;

    /** Has some of a stage's tasks run. See {@link TaskScheduler#run}. */
    @FunctionalInterface
    interface Runner {
        List<TaskScheduler.Outcome> run(TaskExecutor own, TaskScheduler.Stage stage) throws Exception;
    }

    /** Reads the last stage's output. */
    @FunctionalInterface
    interface Check {
        void read(StoredStage last) throws IOException;
    }

    StageLoop(
            TaskExecutor executor,
            CheckpointFolder folder,
            OutputCommitter output,
            Runner runner,
            Consumer<String> notes) {
        this.executor = executor;
        this.folder = folder;
        this.output = output;
        this.runner = runner;
        this.notes = notes;
    }

    TaskTally tally() {
        return tally;
    }

    /** Returns every stage's output, once the check has found nothing lost. */
    List<StoredStage> run(Check check) throws Exception {
        try {
            return completeAll(check);
        } catch (Exception e) {
            adoptUploads();
            throw e;
        }
    }

    /** Has the committer abort the uploads of the tasks that have committed, which no other process would. */
    private void adoptUploads() {
        StageOrder order = assembly;
        assembly = null;
        if (order == null || executor.destination().orElseThrow().output().isFolder()) {
            return;
        }
        try {
            output.adopt(executor.committed(order).files());
        } catch (IOException | RuntimeException unreadable) {
            // The next run that commits there aborts them.
        }
    }

    private List<StoredStage> completeAll(Check check) throws Exception {
        while (true) {
            executor.context().keepAlive();
            folder.checkLocked();
            try {
                if (complete.size() == executor.stages().size()) {
                    check.read(complete.get(complete.size() - 1));
                    return complete;
                }
                advance(complete.size());
            } catch (IOException | RuntimeException e) {
                recover(List.of(TaskOutputException.find(e).orElseThrow(() -> JobErrors.explain(e))));
            }
        }
    }

    private void advance(int number) throws Exception {
        TaskStage stage = executor.stages().get(number);
        StageOrder order = order(number, stage);
        int total = order.tasks().size();
        List<Integer> committed = executor.store().committedTasks(order.exchange());
        List<String> inputs = stage.inputs().stream()
                .map(input -> executor.stages().get(input).name())
                .toList();
        tally.found(stage.name(), inputs, order.exchange(), total, committed);
        Set<Integer> done = Set.copyOf(committed);
        List<Integer> pending = IntStream.range(0, total)
                .filter(task -> !done.contains(task))
                .boxed()
                .toList();
        if (!pending.isEmpty()) {
            executor.context()
                    .progress()
                    .enter(stage.name() + ", stage " + (number + 1) + " of "
                            + executor.stages().size());
            List<TaskScheduler.Outcome> outcomes = runner.run(
                    executor, new TaskScheduler.Stage(stage.name(), total, pending, CheckpointJson.write(order)));
            tally.ran(stage.name(), pending, outcomes);
            List<TaskOutputException> lost = new ArrayList<>();
            for (TaskScheduler.Outcome outcome : outcomes) {
                if (outcome instanceof TaskScheduler.InputLost loss) {
                    lost.add(new TaskOutputException(
                            loss.exchange(), loss.lostTask(), loss.attemptId(), loss.reason(), null));
                }
            }
            if (!lost.isEmpty()) {
                recover(lost);
                return;
            }
        }
        StoredStage stored = executor.resolve(number, order.exchange(), total);
        if (stage.isOversized(stored)) {
            executor.giveUp(number);
            complete.clear();
            losses.clear();
            tally.clearStages();
        } else {
            complete.add(stored);
        }
    }

    private StageOrder order(int number, TaskStage stage) throws IOException {
        List<StoredStage> inputs = stage.inputs().stream().map(complete::get).toList();
        List<StoredStage.Reference> references =
                inputs.stream().map(StoredStage::reference).toList();
        boolean assembles = stage instanceof AssembleStage;
        if (assembles && !references.equals(stagedFrom)) {
            // Files that were made from other pieces must not be mixed with these.
            adoptUploads();
            staging = output.stage(executor.destination().orElseThrow());
            stagedFrom = references;
        }
        OutputCommitter.Staging place = assembles ? staging : null;
        List<TaskStage.Range> tasks = stage.tasks(inputs);
        String plan = executor.stored().id();
        int revision = executor.stored().givenUp().size();
        String lineage = CheckpointJson.write(new StageOrder(plan, revision, number, "", references, tasks, place));
        String exchange = folder.exchangeName(number, lineage);
        numberOfExchange.put(exchange, number);
        StageOrder order = new StageOrder(plan, revision, number, exchange, references, tasks, place);
        assembly = assembles ? order : assembly;
        return order;
    }

    /** Discards the lost attempts, and goes back to the first stage that had one. */
    private void recover(List<TaskOutputException> reported) throws IOException {
        Map<List<Integer>, TaskOutputException> lost = new LinkedHashMap<>();
        for (TaskOutputException loss : reported) {
            lost.put(List.of(numberOf(loss), loss.task()), loss);
        }
        for (int number : reported.stream().map(this::numberOf).distinct().toList()) {
            findMissing(number).forEach(loss -> lost.putIfAbsent(List.of(number, loss.task()), loss));
        }
        for (Map.Entry<List<Integer>, TaskOutputException> entry : lost.entrySet()) {
            int number = entry.getKey().get(0);
            TaskOutputException loss = entry.getValue();
            if (losses.merge(entry.getKey(), 1, Integer::sum) > MAX_LOSSES) {
                throw JobException.failed(
                        "The output of task " + loss.task() + " of stage '"
                                + executor.stages().get(number).name() + "' was lost " + (MAX_LOSSES + 1) + " times ("
                                + JobErrors.reason(loss) + "): check the storage of " + folder.location() + ".",
                        loss);
            }
            folder.checkLocked();
            executor.store().discard(loss);
            complete.subList(Math.min(number, complete.size()), complete.size()).clear();
        }
        lost.values().stream()
                .collect(groupingBy(this::numberOf, TreeMap::new, toList()))
                .forEach(this::noteLosses);
    }

    private void noteLosses(int number, List<TaskOutputException> lost) {
        String stage = " of stage '" + executor.stages().get(number).name() + "'";
        notes.accept(
                lost.size() == 1
                        ? "The output of task " + lost.get(0).task() + stage
                                + " was missing or damaged, and had to be computed again."
                        : "The outputs of " + lost.size() + " tasks" + stage
                                + " were missing or damaged, and had to be computed again.");
    }

    private int numberOf(TaskOutputException loss) {
        return requireNonNull(numberOfExchange.get(loss.exchange()));
    }

    /** Outputs tend to be lost together, and a reader reports only the first that it meets. */
    private List<TaskOutputException> findMissing(int number) {
        if (number >= complete.size()) {
            return List.of();
        }
        StoredStage stage = complete.get(number);
        return Concurrently.map(stage.outputs(), Concurrently.REQUESTS, task -> {
                    try {
                        var unused = stage.store().sizes(stage.exchange(), List.of(task), 0, 1);
                        return Optional.<TaskOutputException>empty();
                    } catch (IOException | TaskOutputException e) {
                        return TaskOutputException.find(e);
                    }
                })
                .stream()
                .flatMap(Optional::stream)
                .toList();
    }
}
