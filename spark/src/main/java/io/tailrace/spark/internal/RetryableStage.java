package io.tailrace.spark.internal;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.util.CollectionAccumulator;
import scala.collection.Iterator;
import scala.collection.Iterator$;
import scala.reflect.ClassTag$;
import scala.runtime.AbstractFunction1;

/**
 * The driver's side of a stage of ordinary tasks, which Spark places, retries and speculates on. A refusal comes back as a
 * value, so it is not retried. Values travel in an accumulator, so the driver has each as its task ends, and Spark adds
 * that of only one attempt.
 */
final class RetryableStage {
    private final SparkContext spark;
    private final Duration slotTimeout;

    /** What each task does. Its value is serializable. */
    @FunctionalInterface
    interface Body<R> extends Serializable {
        R run(TaskContext task) throws InterruptedException;
    }

    RetryableStage(SparkContext spark, Duration slotTimeout) {
        this.spark = spark;
        this.slotTimeout = slotTimeout;
    }

    /**
     * Returns the values in the order in which their tasks ended.
     *
     * @param isEnough gets the values so far, on this thread, and may have the other tasks cancelled
     */
    <R> List<R> run(String name, int tasks, Body<R> body, Predicate<List<R>> isEnough) throws InterruptedException {
        CollectionAccumulator<byte[]> outcomes = spark.collectionAccumulator();
        List<R> values = new ArrayList<>();
        try (RunningJob<Long> job = new RunningJob<>(
                spark,
                name,
                () -> JavaSparkContext.fromSparkContext(spark)
                        .parallelize(List.<Integer>of(), tasks)
                        .rdd()
                        .mapPartitions(
                                IsolatedTask.ifIsolated(new RetryableTask<>(body, outcomes)),
                                false,
                                ClassTag$.MODULE$.<byte[]>apply(byte[].class))
                        .toJavaRDD()
                        .countAsync())) {
            while (true) {
                boolean ended = job.poll().isPresent();
                List<byte[]> all = outcomes.value();
                values.addAll(TaskOutcome.values(all.subList(values.size(), all.size()).stream()
                        .map(TaskOutcome::<R>decode)
                        .toList()));
                if (ended && values.size() != tasks) {
                    throw new IllegalStateException("Spark gave " + values.size() + " values for " + tasks + " tasks.");
                } else if (isEnough.test(values) || ended) {
                    return values;
                } else if (job.hasLackedSlots(1, slotTimeout)) {
                    throw JobException.failed("The Spark cluster has had no slot for " + slotTimeout.toSeconds()
                            + " s: run the job again when it has one, or raise --start-timeout.");
                }
            }
        }
    }

    /** The function that Spark sends to each task. */
    private static final class RetryableTask<R> extends AbstractFunction1<Iterator<Integer>, Iterator<byte[]>>
            implements Serializable {
        private static final long serialVersionUID = 1L;

        private final Body<R> body;
        private final CollectionAccumulator<byte[]> outcomes;

        RetryableTask(Body<R> body, CollectionAccumulator<byte[]> outcomes) {
            this.body = body;
            this.outcomes = outcomes;
        }

        @Override
        public Iterator<byte[]> apply(Iterator<Integer> unused) {
            outcomes.add(TaskOutcome.encode(run(TaskContext.get())));
            return Iterator$.MODULE$.<byte[]>empty();
        }

        private TaskOutcome<R> run(TaskContext task) {
            try {
                return new TaskOutcome.Succeeded<>(task.partitionId(), body.run(task));
            } catch (InterruptedException | RuntimeException | LinkageError e) {
                task.killTaskIfInterrupted();
                JobException failure = JobErrors.explain(e);
                if (!failure.isRefusal()) {
                    throw TaskOutcome.serializable(failure);
                }
                return TaskOutcome.failed(task.partitionId(), failure, false);
            }
        }
    }
}
