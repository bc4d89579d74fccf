package io.tailrace.spark.internal;

import io.tailrace.jobs.JobException;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import scala.reflect.ClassTag$;

/**
 * The driver's side of a job. A worker's own failure comes back as a value, so it is reported once, with its own message.
 * The loss of an executor fails a task, and then Spark runs the whole stage again.
 */
public final class BarrierStage {
    private final SparkContext spark;
    private final int workers;
    private final Duration slotTimeout;

    public BarrierStage(SparkContext spark, int workers, Duration slotTimeout) {
        this.spark = spark;
        this.workers = workers;
        this.slotTimeout = slotTimeout;
    }

    /**
     * Returns each worker's result, by rank.
     *
     * @param progress gets the latest report of each worker that has made one, on this thread
     */
    public <R, P> List<R> run(BarrierTaskBody<R, P> body, Consumer<List<P>> progress) throws InterruptedException {
        ProgressAccumulators<P> reports = new ProgressAccumulators<>(spark.collectionAccumulator());
        byte[] secret = new byte[32];
        new SecureRandom().nextBytes(secret);
        spark.addSparkListener(reports);
        BarrierTask<R, P> task = new BarrierTask<>(body, workers, secret, reports.accumulator());
        try (RunningJob<List<byte[]>> job = new RunningJob<>(spark, "tailrace", () -> submit(task))) {
            return TaskOutcome.values(await(job, reports, progress).stream()
                    .map(TaskOutcome::<R>decode)
                    .sorted(Comparator.comparingInt(TaskOutcome::rank))
                    .toList());
        } finally {
            spark.removeSparkListener(reports);
        }
    }

    private Future<List<byte[]>> submit(BarrierTask<?, ?> task) {
        return JavaSparkContext.fromSparkContext(spark)
                .parallelize(List.<Integer>of(), workers)
                .rdd()
                .barrier()
                .mapPartitions(IsolatedTask.ifIsolated(task), false, ClassTag$.MODULE$.<byte[]>apply(byte[].class))
                .toJavaRDD()
                // Spark never retries a barrier stage that is a job's last, so the outcomes pass through another.
                .repartition(1)
                .collectAsync();
    }

    private <T, P> T await(RunningJob<T> job, ProgressAccumulators<P> reports, Consumer<List<P>> progress)
            throws InterruptedException {
        while (true) {
            Optional<T> result = job.poll();
            if (result.isPresent()) {
                return result.get();
            }
            List<P> latest = reports.latest();
            if (!latest.isEmpty()) {
                progress.accept(latest);
            }
            if (job.hasLackedSlots(workers, slotTimeout)) {
                throw JobException.failed("An executor was lost, and after " + slotTimeout.toSeconds()
                        + " s the Spark cluster still has too few slots for " + workers + " workers.");
            }
        }
    }
}
