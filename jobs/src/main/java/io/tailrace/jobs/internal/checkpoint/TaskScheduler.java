package io.tailrace.jobs.internal.checkpoint;

import java.io.Serializable;
import java.util.List;

/** Has tasks run by {@link TaskServer}s. It may run one several times, also at once: the first attempt to commit wins. */
@FunctionalInterface
public interface TaskScheduler {
    /** Returns the outcomes in any order. Once one is an {@link InputLost}, it may leave the other tasks out. */
    List<Outcome> run(Stage stage) throws InterruptedException;

    /**
     * Tasks that depend only on earlier stages.
     *
     * @param name as in the profile
     * @param tasks how many the stage has
     * @param pending the numbers of those that have no output yet
     * @param token a {@link StageOrder} as JSON
     */
    record Stage(String name, int tasks, List<Integer> pending, String token) implements Serializable {
        public Stage {
            pending = List.copyOf(pending);
        }

        @Override
        public String toString() {
            return name + " (" + pending.size() + " of " + tasks + " tasks)";
        }
    }

    /** How an attempt of a task ended, unless it threw. */
    sealed interface Outcome extends Serializable {
        int task();

        /** The same outcome, with what only the scheduler knows. An executor gives 0 for both. */
        default Outcome by(int worker, int retries) {
            return this;
        }
    }

    /**
     * The task has an output.
     *
     * @param worker who ran it, from 0
     * @param retries how many of its attempts the scheduler had started before this one
     * @param nanos how long it took
     * @param rowsRead the rows of the job's input that it read, before any filter
     */
    record Committed(int task, int worker, int retries, long nanos, long rowsRead) implements Outcome {
        @Override
        public Committed by(int worker, int retries) {
            return new Committed(task, worker, retries, nanos, rowsRead);
        }
    }

    /**
     * The task needs an output that is missing or damaged, so running it again cannot help until the job has had that
     * computed again.
     *
     * @param exchange the stored exchange that has the lost output
     * @param lostTask the task that wrote it
     * @param attemptId its attempt, or empty if that is not known
     * @param reason a sentence
     */
    record InputLost(int task, String exchange, int lostTask, String attemptId, String reason) implements Outcome {}
}
