package io.tailrace.jobs;

import io.tailrace.jobs.internal.checkpoint.ScheduledRun;
import io.tailrace.jobs.internal.checkpoint.TaskJob;
import io.tailrace.jobs.internal.checkpoint.TaskScheduler;
import io.tailrace.jobs.internal.checkpoint.TaskServer;
import java.io.Serializable;
import java.util.List;

/**
 * A job with a {@linkplain JobOptions.Builder#checkpoint checkpoint} whose tasks another engine schedules. One process
 * calls {@link #run}, and any others run the tasks with an {@link Executor}. They share the job's files and its
 * checkpoint, and must have the same release. To run the tasks on the job's own workers, call {@link Job#run}. Immutable.
 */
public final class CheckpointedJob {
    private final TaskJob job;
    private final JobOptions options;

    /**
     * Every process must give the same job, and the same options for reading its input. The options' workers are ignored.
     *
     * @throws IllegalArgumentException if the options have no checkpoint
     * @throws JobException if the job cannot run as tasks
     */
    public CheckpointedJob(Job job, JobOptions options) {
        if (options.checkpoint().isEmpty()) {
            throw new IllegalArgumentException("A job that runs as tasks needs a checkpoint.");
        }
        this.job = job instanceof ShuffleJob shuffle
                ? shuffle.tasks()
                : job instanceof SortJob sort ? sort.tasks() : ((SqlJob) job).tasks();
        this.options = options.toBuilder().workers(Workers.inProcess(1)).build();
    }

    /**
     * Plans the job or resumes it, has the scheduler run each stage, commits the result and empties the checkpoint. It
     * plans for executors that have as much memory as its own options give.
     *
     * @throws JobException as {@link Job#run} does
     */
    public JobResult run(Scheduler scheduler) throws InterruptedException {
        return ScheduledRun.run(
                job,
                options,
                stage -> scheduler.run(new Stage(stage)).stream()
                        .map(outcome -> outcome.outcome)
                        .toList());
    }

    /** Starts an executor with the options' memory and threads. The caller closes it. */
    public Executor openExecutor() {
        return new Executor(new TaskServer(job, options));
    }

    /** Has tasks run somewhere. It may run one several times, also at once: the first attempt to commit wins. */
    @FunctionalInterface
    public interface Scheduler {
        /**
         * Passes each pending task to some {@link Executor}, and returns one outcome for each, in any order. Once one
         * {@linkplain Outcome#hasLostInput has lost its input}, it may leave the others out. Throwing fails the job,
         * which can be resumed. It is called on a thread of the job, which is interrupted if the job fails meanwhile.
         */
        List<Outcome> run(Stage stage) throws InterruptedException;
    }

    /** Tasks that depend only on earlier stages. A stage comes again after the loss of an output. Immutable. */
    public static final class Stage implements Serializable {
        private static final long serialVersionUID = 1L;

        private final TaskScheduler.Stage stage;

        private Stage(TaskScheduler.Stage stage) {
            this.stage = stage;
        }

        /** As in the profile. */
        public String name() {
            return stage.name();
        }

        /** The numbers of the tasks that have no output yet, of which there is at least one. */
        public List<Integer> pending() {
            return stage.pending();
        }

        @Override
        public String toString() {
            return stage.toString();
        }
    }

    /** How an attempt of a task ended, unless it threw. Immutable. */
    public static final class Outcome implements Serializable {
        private static final long serialVersionUID = 1L;

        private final TaskScheduler.Outcome outcome;

        private Outcome(TaskScheduler.Outcome outcome) {
            this.outcome = outcome;
        }

        /**
         * Whether the task needs an output that is missing or damaged. Another attempt cannot help until the job has
         * been given this outcome. Otherwise the task is done.
         */
        public boolean hasLostInput() {
            return outcome instanceof TaskScheduler.InputLost;
        }

        /**
         * The same outcome with what only the scheduler knows, for the job's result and profile. Both are 0 at first.
         *
         * @param worker who ran the attempt. Number the workers from 0, with no gaps
         * @param retries how many attempts of the task the scheduler had started before it
         */
        public Outcome by(int worker, int retries) {
            if (worker < 0 || retries < 0) {
                throw new IllegalArgumentException(
                        "A worker's number and the retries start at 0, but are " + worker + " and " + retries + ".");
            }
            return outcome instanceof TaskScheduler.Committed done ? new Outcome(done.by(worker, retries)) : this;
        }
    }

    /** Runs one task at a time, of one run of the job. Its first task loads the plan, so keep it for further ones. */
    public static final class Executor implements AutoCloseable {
        private final TaskServer server;

        private Executor(TaskServer server) {
            this.server = server;
        }

        /**
         * Runs an attempt of a task, which an interrupt stops. After this has thrown, the executor can only be closed.
         *
         * @throws JobException if the attempt failed. Another may succeed, unless it is a refusal
         */
        public Outcome run(Stage stage, int task) throws InterruptedException {
            return new Outcome(server.run(stage.stage, task));
        }

        /** Stops a running task, and frees the memory and the temporary files. Any thread may call it. */
        @Override
        public void close() {
            server.close();
        }
    }
}
