package io.tailrace.spark.internal;

import io.tailrace.jobs.JobException;
import java.io.Serializable;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.util.Utils;
import org.jspecify.annotations.Nullable;

/** How one task ended. Its rank is its partition. */
sealed interface TaskOutcome<R> extends Serializable {
    int rank();

    record Succeeded<R>(int rank, R value) implements TaskOutcome<R> {}

    /** A secondary failure is only the effect of another worker's. */
    record Failed<R>(int rank, JobException failure, boolean secondary) implements TaskOutcome<R> {}

    static <R> TaskOutcome<R> failed(int rank, JobException failure, boolean secondary) {
        return new Failed<>(rank, serializable(failure), secondary);
    }

    static JobException serializable(JobException failure) {
        String message = String.valueOf(failure.getMessage());
        Throwable cause = serializableCopy(failure.getCause());
        return failure.isRefusal() ? JobException.refused(message, cause) : JobException.failed(message, cause);
    }

    /** The messages and stack traces of a chain of causes, which may hold objects that cannot be serialized. */
    private static @Nullable Throwable serializableCopy(@Nullable Throwable cause) {
        if (cause == null) {
            return null;
        }
        Throwable copy = new Exception(cause.toString(), serializableCopy(cause.getCause()));
        copy.setStackTrace(cause.getStackTrace());
        return copy;
    }

    /** In Java's serialization, whatever serializer the application has chosen for its own data. */
    static byte[] encode(TaskOutcome<?> outcome) {
        try {
            return Utils.serialize(outcome);
        } catch (Exception e) { // Scala does not declare its IOException.
            return Utils.serialize(failed(
                    outcome.rank(),
                    JobException.failed("A worker's result cannot be serialized (" + e + ").", e),
                    false));
        }
    }

    static <R> TaskOutcome<R> decode(byte[] bytes) {
        ClassLoader own = TaskOutcome.class.getClassLoader();
        return Utils.deserialize(
                bytes, own instanceof IsolatedClassLoader ? own : Utils.getContextOrSparkClassLoader());
    }

    /** Every worker's value, or else throws a failure: a primary one first, and among those a refusal. */
    static <R> List<R> values(List<TaskOutcome<R>> outcomes) {
        outcomes.stream()
                .filter(Failed.class::isInstance)
                .map(outcome -> (Failed<R>) outcome)
                .min(Comparator.<Failed<R>, Boolean>comparing(Failed::secondary)
                        .thenComparing(failed -> !failed.failure().isRefusal()))
                .ifPresent(failed -> {
                    throw failed.failure();
                });
        return outcomes.stream()
                .map(outcome -> ((Succeeded<R>) outcome).value())
                .toList();
    }
}
