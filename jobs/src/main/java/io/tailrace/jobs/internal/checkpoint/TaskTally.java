package io.tailrace.jobs.internal.checkpoint;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobResult;
import io.tailrace.profile.StageProfile;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Counts what one run did with each stage's tasks, for its summary and its profile. Not thread-safe. */
final class TaskTally {
    private final Map<String, StageTally> stages = new LinkedHashMap<>();
    private final List<Long> rowsReadByWorker = new ArrayList<>();

    private static final class StageTally {
        final List<String> inputs;
        final Map<Integer, Long> nanosByWorker = new TreeMap<>();

        /** The tasks that have had an output, or have failed for lack of an input. */
        final BitSet tried = new BitSet();

        /** The tasks whose present outputs this run made. */
        final BitSet fresh = new BitSet();

        String exchange = "";
        int total;
        int retried;

        StageTally(List<String> inputs) {
            this.inputs = inputs;
        }

        List<StageProfile.DriverProfile> drivers() {
            return nanosByWorker.entrySet().stream()
                    .map(worker -> new StageProfile.DriverProfile(worker.getKey(), 0, worker.getValue(), 0, 0, 0))
                    .toList();
        }
    }

    /** Records the tasks that have an output before any more are run. */
    void found(String stage, List<String> inputs, String exchange, int total, List<Integer> committed) {
        StageTally tally = stages.computeIfAbsent(stage, name -> new StageTally(inputs));
        if (!tally.exchange.equals(exchange)) {
            tally.exchange = exchange;
            tally.total = total;
            tally.fresh.clear();
        }
        committed.forEach(tally.tried::set);
    }

    void ran(String stage, List<Integer> pending, List<TaskScheduler.Outcome> outcomes) {
        StageTally tally = requireNonNull(stages.get(stage));
        pending.forEach(tally.fresh::set);
        for (TaskScheduler.Outcome outcome : outcomes) {
            tally.retried += tally.tried.get(outcome.task()) ? 1 : 0;
            tally.tried.set(outcome.task());
            if (outcome instanceof TaskScheduler.Committed done) {
                tally.retried += done.retries();
                tally.nanosByWorker.merge(done.worker(), done.nanos(), Long::sum);
                while (rowsReadByWorker.size() <= done.worker()) {
                    rowsReadByWorker.add(0L);
                }
                rowsReadByWorker.set(done.worker(), rowsReadByWorker.get(done.worker()) + done.rowsRead());
            }
        }
    }

    /** Forgets the stages of a plan that was given up. */
    void clearStages() {
        stages.clear();
    }

    List<JobResult.StageTasks> tasks() {
        List<JobResult.StageTasks> tasks = new ArrayList<>();
        stages.forEach((name, tally) -> tasks.add(
                new JobResult.StageTasks(name, tally.total, tally.total - tally.fresh.cardinality(), tally.retried)));
        return tasks;
    }

    /** A stage has a driver for each worker, with the time of the tasks that it ran. */
    List<StageProfile> profiles() {
        List<StageProfile> profiles = new ArrayList<>();
        stages.forEach((name, tally) -> profiles.add(new StageProfile(name, tally.inputs, List.of(), tally.drivers())));
        return profiles;
    }

    List<Long> rowsReadByWorker() {
        return List.copyOf(rowsReadByWorker);
    }
}
