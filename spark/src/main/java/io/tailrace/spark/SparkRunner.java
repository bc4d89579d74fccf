package io.tailrace.spark;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.jobs.Job;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.pipeline.DriverExecutor;
import io.tailrace.profile.Profile;
import io.tailrace.spark.internal.BarrierStage;
import io.tailrace.spark.internal.CheckpointedRun;
import io.tailrace.spark.internal.JobRecipe;
import io.tailrace.spark.internal.ProgramTaskBody;
import io.tailrace.spark.internal.SerializableProfile;
import io.tailrace.spark.internal.SlotAvailabilityCheck;
import io.tailrace.spec.QueryOptions;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Consumer;
import org.apache.spark.SparkContext;

/**
 * Runs the caller's own program as one query, with a member in each task of a barrier stage, or {@linkplain #runJob a
 * job with a checkpoint} as ordinary tasks. Immutable.
 *
 * <pre>{@code
 * Profile profile = SparkRunner.builder(spark).workers(4).build()
 *         .run((query, executor) -> planFor(query.members()).run(query, executor).rowsScanned())
 *         .profile();
 * }</pre>
 */
public final class SparkRunner {
    private final SparkContext spark;
    private final OptionalInt workers;
    private final Duration slotTimeout;
    private final Settings settings;
    private final Consumer<Profile> progress;

    /** What each worker does. After the loss of an executor it runs again on all, so it must be safe to repeat. */
    @FunctionalInterface
    public interface Program<T> extends Serializable {
        /**
         * The runner finishes and closes the query afterwards.
         *
         * @param query has a new id in each attempt, and the memory that Spark granted
         * @param executor has a thread for each of the task's processors
         * @return a serializable value, and not null, for the driver
         */
        T run(Query query, DriverExecutor executor) throws Exception;
    }

    /** Adjusts each worker's node and query, after the runner has set the address, secret, memory and spill folder. */
    @FunctionalInterface
    public interface Settings extends Serializable {
        void apply(Node.Builder node, QueryOptions.Builder query);
    }

    /** Describes a job, which cannot itself be serialized. It is called on the driver and on the executors. */
    @FunctionalInterface
    public interface JobFactory extends Serializable {
        /**
         * Returns the same job each time, with absolute paths.
         *
         * @param options must be given a {@linkplain JobOptions.Builder#checkpoint checkpoint}. Their memory is for each
         *     executor, their threads are for each task, their listener is called only on the driver, and their workers
         *     are ignored
         */
        Job create(JobOptions.Builder options);
    }

    /** The result of the attempt that succeeded. */
    public static final class Result<T> {
        private final List<T> values;
        private final Profile profile;

        private Result(List<T> values, Profile profile) {
            this.values = values;
            this.profile = profile;
        }

        /** Each worker's value, by rank. */
        public List<T> values() {
            return values;
        }

        /** The whole query's counters. */
        public Profile profile() {
            return profile;
        }
    }

    private SparkRunner(Builder builder) {
        spark = builder.spark;
        workers = builder.workers;
        slotTimeout = builder.slotTimeout;
        settings = builder.settings;
        progress = builder.progress;
    }

    /** The caller still owns the context. */
    public static Builder builder(SparkContext spark) {
        return new Builder(spark);
    }

    /**
     * Returns when every worker has succeeded. An interrupt cancels the stage. The context must not use dynamic
     * allocation.
     *
     * @throws JobException if the cluster has too few slots or too little memory, or with a worker's failure
     */
    public <T> Result<T> run(Program<T> program) throws InterruptedException {
        int count = new SlotAvailabilityCheck(spark, slotTimeout).await(workers);
        List<ProgramTaskBody.TaskResult<T>> results = new BarrierStage(spark, count, slotTimeout)
                .run(new ProgramTaskBody<>(program, settings), reports -> progress.accept(merge(reports)));
        return new Result<>(
                results.stream().map(ProgramTaskBody.TaskResult::value).toList(),
                requireNonNull(results.get(0).profile()).decode());
    }

    /**
     * Runs a job as ordinary tasks, of which Spark retries only those that were lost, or resumes it. It needs one slot,
     * and works with speculation and dynamic allocation. The driver plans, commits, and gets any result that is printed or
     * read. Of the runner's settings, only the slot timeout applies. An interrupt cancels the job. The application must
     * bring Tailrace's dependencies, and put them before Spark's with {@code userClassPathFirst}.
     *
     * @throws IllegalArgumentException if the job has no checkpoint
     * @throws JobException as {@link Job#run} does, or if the cluster has no slot or too little memory
     */
    public JobResult runJob(JobFactory factory) throws InterruptedException {
        JobRecipe recipe = temp -> {
            JobOptions.Builder options = JobOptions.builder().temp(temp);
            Job job = factory.create(options);
            return new JobRecipe.ConfiguredJob(job, options.build());
        };
        try {
            return new CheckpointedRun(spark, recipe, slotTimeout).run(recipe::make);
        } catch (JobException e) {
            if (e.getCause() instanceof LinkageError clash) {
                throw JobException.failed(
                        "A library is missing, or is Spark's version and not Tailrace's (" + clash
                                + "): bundle Tailrace's dependencies, and set spark.driver.userClassPathFirst and "
                                + "spark.executor.userClassPathFirst.",
                        e);
            }
            throw e;
        }
    }

    private static Profile merge(List<SerializableProfile> profiles) {
        return Profile.merge(profiles.stream().map(SerializableProfile::decode).toList());
    }

    /** Collects the settings. Not thread-safe. */
    public static final class Builder {
        private final SparkContext spark;
        private OptionalInt workers = OptionalInt.empty();
        private Duration slotTimeout = Duration.ofSeconds(60);
        private Settings settings = (node, query) -> {};
        private Consumer<Profile> progress = soFar -> {};

        private Builder(SparkContext spark) {
            this.spark = spark;
        }

        /** Default: one for each of the cluster's slots. */
        @CanIgnoreReturnValue
        public Builder workers(int count) {
            if (count < 1) {
                throw new IllegalArgumentException("There must be at least one worker, not " + count + ".");
            }
            workers = OptionalInt.of(count);
            return this;
        }

        /** How long to wait for executors to start, or to be replaced. Default 60 s. */
        @CanIgnoreReturnValue
        public Builder slotTimeout(Duration timeout) {
            if (timeout.isNegative() || timeout.toDays() > 365) {
                throw new IllegalArgumentException("The slot timeout must be from 0 to a year, not " + timeout + ".");
            }
            slotTimeout = timeout;
            return this;
        }

        /** Applied in each task. By default the runner's own settings are kept. */
        @CanIgnoreReturnValue
        public Builder settings(Settings settings) {
            this.settings = settings;
            return this;
        }

        /** Gets the counters so far, on the thread that calls run, as fresh as {@code spark.executor.heartbeatInterval}. */
        @CanIgnoreReturnValue
        public Builder progress(Consumer<Profile> listener) {
            progress = listener;
            return this;
        }

        public SparkRunner build() {
            return new SparkRunner(this);
        }
    }
}
