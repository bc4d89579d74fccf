package io.tailrace.spark.internal;

import io.tailrace.jobs.JobException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/** A job that has been submitted to Spark. Closing it before its end interrupts its tasks. */
final class RunningJob<T> implements AutoCloseable {
    private static final String INTERRUPT_TASKS = "spark.job.interruptOnCancel";
    private static final String STAGE_NAME = "callSite.short";
    private static final long POLL_MILLIS = 200;

    private final SparkContext spark;
    private final Future<T> job;
    private long lastEnoughSlotsNanos = System.nanoTime();

    /** @param name of its stages, in Spark's log and user interface */
    RunningJob(SparkContext spark, String name, Supplier<Future<T>> submit) {
        this.spark = spark;
        Map<String, @Nullable String> previous = new HashMap<>();
        Map.of(INTERRUPT_TASKS, "true", STAGE_NAME, name).forEach((key, value) -> {
            previous.put(key, spark.getLocalProperty(key));
            spark.setLocalProperty(key, value);
        });
        try {
            job = submit.get();
        } finally {
            previous.forEach(spark::setLocalProperty);
        }
    }

    /** Waits a moment for the result. */
    Optional<T> poll() throws InterruptedException {
        try {
            return Optional.of(job.get(POLL_MILLIS, TimeUnit.MILLISECONDS));
        } catch (TimeoutException stillRunning) {
            return Optional.empty();
        } catch (ExecutionException e) {
            Throwable cause = e.getCause() == null ? e : e.getCause();
            throw JobException.failed("Spark gave up on the job. " + reason(cause), cause);
        }
    }

    private static String reason(Throwable abort) {
        Throwable last = abort.getCause();
        // By name, since Spark's class loader may not be Tailrace's.
        if (last != null && last.getClass().getName().equals(JobException.class.getName())) {
            return String.valueOf(last.getMessage());
        }
        // Spark's first line counts the attempts, its second says why the last failed, and a stack follows.
        return String.valueOf(abort.getMessage()).lines().limit(2).collect(Collectors.joining(" "));
    }

    /** Whether the cluster has had too few slots for so long. Spark itself would wait for executors forever. */
    boolean hasLackedSlots(int slots, Duration timeout) {
        if (SlotAvailabilityCheck.runningSlots(spark) >= slots) {
            lastEnoughSlotsNanos = System.nanoTime();
            return false;
        }
        return System.nanoTime() - lastEnoughSlotsNanos > timeout.toNanos();
    }

    @Override
    public void close() {
        if (!job.isDone()) {
            job.cancel(true);
        }
    }
}
