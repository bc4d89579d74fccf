package io.tailrace.spark.internal;

import io.tailrace.jobs.JobException;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.util.Utils;
import scala.Function1;
import scala.collection.Iterator;
import scala.reflect.ClassTag$;

/**
 * The driver's side of a job. A worker's own failure comes back as a value, so it is reported once, with its own message.
 * The loss of an executor fails a task, and then Spark runs the whole stage again.
 */
public final class BarrierStage {
    private static final String INTERRUPT_TASKS = "spark.job.interruptOnCancel";
    private static final long POLL_MILLIS = 200;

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
        try {
            BarrierTask<R, P> task = new BarrierTask<>(body, workers, secret, reports.accumulator());
            ClassLoader own = BarrierStage.class.getClassLoader();
            boolean isolated = own instanceof IsolatedClassLoader;
            ClassLoader loader = isolated ? own : Utils.getContextOrSparkClassLoader();
            Future<List<byte[]>> job = submit(isolated ? new IsolatedTask(task) : task);
            try {
                return TaskOutcome.values(await(job, reports, progress).stream()
                        .map(bytes -> Utils.<TaskOutcome<R>>deserialize(bytes, loader))
                        .sorted(Comparator.comparingInt(TaskOutcome::rank))
                        .toList());
            } finally {
                if (!job.isDone()) {
                    job.cancel(true);
                }
            }
        } finally {
            spark.removeSparkListener(reports);
        }
    }

    private Future<List<byte[]>> submit(Function1<Iterator<Integer>, Iterator<byte[]>> task) {
        String previous = spark.getLocalProperty(INTERRUPT_TASKS);
        spark.setLocalProperty(INTERRUPT_TASKS, "true");
        try {
            return JavaSparkContext.fromSparkContext(spark)
                    .parallelize(List.<Integer>of(), workers)
                    .rdd()
                    .barrier()
                    .mapPartitions(task, false, ClassTag$.MODULE$.<byte[]>apply(byte[].class))
                    .toJavaRDD()
                    // Spark never retries a barrier stage that is a job's last, so the outcomes pass through another.
                    .repartition(1)
                    .collectAsync();
        } finally {
            spark.setLocalProperty(INTERRUPT_TASKS, previous);
        }
    }

    private <T, P> T await(Future<T> job, ProgressAccumulators<P> reports, Consumer<List<P>> progress)
            throws InterruptedException {
        long lastEnoughSlotsNanos = System.nanoTime();
        while (true) {
            try {
                return job.get(POLL_MILLIS, TimeUnit.MILLISECONDS);
            } catch (ExecutionException e) {
                Throwable cause = e.getCause() == null ? e : e.getCause();
                // Spark's first line counts the attempts, its second says why the last failed, and a stack follows.
                String reason =
                        String.valueOf(cause.getMessage()).lines().limit(2).collect(Collectors.joining(" "));
                throw JobException.failed("Spark gave up on the job. " + reason, cause);
            } catch (TimeoutException stillRunning) {
                List<P> latest = reports.latest();
                if (!latest.isEmpty()) {
                    progress.accept(latest);
                }
            }
            // Spark's retry would wait for a new executor forever.
            if (SlotAvailabilityCheck.runningSlots(spark) >= workers) {
                lastEnoughSlotsNanos = System.nanoTime();
            } else if (System.nanoTime() - lastEnoughSlotsNanos > slotTimeout.toNanos()) {
                throw JobException.failed("An executor was lost, and after " + slotTimeout.toSeconds()
                        + " s the Spark cluster still has too few slots for " + workers + " workers.");
            }
        }
    }
}
