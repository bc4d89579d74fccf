package io.tailrace.jobs;

import io.tailrace.jobs.internal.checkpoint.ScheduledRun;
import io.tailrace.jobs.internal.checkpoint.TaskJob;
import io.tailrace.jobs.internal.checkpoint.TaskServer;

/**
 * A job with a {@linkplain JobOptions.Builder#checkpoint checkpoint} whose tasks another engine schedules. One process
 * calls {@link #run}, and any others run the tasks with an {@link Executor}. They share nothing but the job's files and
 * its checkpoint. To run the tasks on the job's own workers, call {@link Job#run}. Immutable.
 */
public final class CheckpointedJob {
    private final TaskJob job;
    private final JobOptions options;

    /**
     * Every process must give the same job, and the same options for reading its input. The options' workers are ignored.
     *
     * @throws IllegalArgumentException if the options have no checkpoint
     */
    public CheckpointedJob(Job job, JobOptions options) {
        if (options.checkpoint().isEmpty()) {
            throw new IllegalArgumentException("A job that runs as tasks needs a checkpoint.");
        }
        this.job = job instanceof ShuffleJob shuffle ? shuffle.tasks() : job instanceof SortJob sort ? sort.tasks() : ((SqlJob) job).tasks();
        this.options = options.toBuilder().workers(Workers.inProcess(1)).build();
    }

    /**
     * Plans the job or resumes it, has the scheduler run each stage, commits the result and empties the checkpoint.
     *
     * @throws JobException as {@link Job#run} does
     */
    public JobResult run(TaskScheduler scheduler) throws InterruptedException {
        return ScheduledRun.run(job, options, scheduler);
    }

    /** Starts an executor with the options' memory and threads. The caller closes it. */
    public Executor openExecutor() {
        return new Executor(new TaskServer(job, options));
    }

    /** Runs one task at a time, of one run of the job. Its first task loads the plan, so keep it for further ones. */
    public static final class Executor implements AutoCloseable {
        private final TaskServer server;

        private Executor(TaskServer server) {
            this.server = server;
        }

        /**
         * Runs an attempt of a task. After this has thrown, the executor can only be closed.
         *
         * @throws JobException if the attempt failed. Another may succeed, unless it is a refusal
         */
        public TaskScheduler.Outcome run(TaskScheduler.Stage stage, int task) throws InterruptedException {
            return server.run(stage, task);
        }

        /** Stops a running task, and frees the memory and the temporary files. */
        @Override
        public void close() {
            server.close();
        }
    }
}
