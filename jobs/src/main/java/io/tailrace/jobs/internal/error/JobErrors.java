package io.tailrace.jobs.internal.error;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.TaskOutputException;
import io.tailrace.internal.error.InvalidColumnException;
import io.tailrace.internal.error.PortInUseException;
import io.tailrace.internal.storage.StorageException;
import io.tailrace.jobs.JobException;
import java.io.EOFException;
import java.io.IOException;
import java.nio.channels.ClosedByInterruptException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.arrow.memory.OutOfMemoryException;

/** Turns whatever was thrown into a sentence for the user. */
public final class JobErrors {
    private static final int MAX_CAUSES = 20;

    private JobErrors() {}

    public static JobException explain(Throwable failure) {
        List<Throwable> causes = Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .limit(MAX_CAUSES)
                .toList();
        return ProcessLimits.explain(causes).orElseGet(() -> explain(failure, causes));
    }

    private static JobException explain(Throwable failure, List<Throwable> causes) {
        boolean lacksResources = causes.stream().anyMatch(JobErrors::isResourceLimit);
        for (Throwable cause : causes) {
            // Code that was reading an input when memory ran out may have blamed the input.
            if (cause instanceof JobException known && !(lacksResources && known.isRefusal())) {
                return known;
            }
            // Its own cause may be the storage's, and the job recovers only if it finds this one.
            if (cause instanceof TaskOutputException lost) {
                return explainExchange(lost);
            }
            if (cause instanceof StorageException storage) {
                return storage.kind() == StorageException.Kind.REFUSED
                        ? JobException.refused(reason(storage) + ".", storage)
                        : JobException.failed(reason(storage) + ".", storage);
            }
            if (cause instanceof InvalidColumnException) {
                return JobException.refused(
                        "The input is damaged (" + reason(cause) + "): check its files, or copy them again.", cause);
            }
        }
        for (Throwable cause : causes) {
            if (cause instanceof ExchangeException exchange) {
                return explainExchange(exchange);
            }
        }
        if (failure instanceof InterruptedException || failure instanceof ClosedByInterruptException) {
            return JobException.failed("The job was interrupted.", failure);
        }
        for (Throwable cause : causes) {
            if (isResourceLimit(cause)) {
                return JobException.failed("The job ran out of memory (" + reason(cause) + ").", cause);
            }
        }
        if (failure instanceof StackOverflowError) {
            return JobException.refused("A statement or a column's type is nested too deeply.", failure);
        }
        if (failure instanceof FileSystemException file) {
            return JobException.failed("Cannot use " + file.getFile() + ": " + reason(file) + ".", failure);
        }
        return JobException.failed(
                failure instanceof IOException
                        ? "The job failed: " + reason(failure) + "."
                        : "The job failed unexpectedly (" + failure + "): --verbose shows where.",
                failure);
    }

    private static boolean isResourceLimit(Throwable cause) {
        return cause instanceof OutOfMemoryError
                || cause instanceof OutOfMemoryException
                || (cause instanceof ExchangeException exchange && exchange.kind() == ExchangeException.Kind.MEMORY)
                || (cause instanceof ResourceFailure library && library.isResourceLimit());
    }

    private static JobException explainExchange(ExchangeException failure) {
        String message = reason(failure) + ".";
        return switch (failure.kind()) {
            case MISMATCH -> JobException.refused(message, failure);
            // A port that is taken may be free on the next run. Any other configuration error is the caller's.
            case CONFIGURATION ->
                failure.getCause() instanceof PortInUseException
                        ? JobException.failed(message, failure)
                        : JobException.refused(message, failure);
            case MEMORY -> advise(failure, "give the job more --memory");
            case SPILL -> advise(failure, "make room there or choose another --temp");
            case STALLED -> advise(failure, "if the job cannot spill, raise --spill-quota or --memory");
            case TIMED_OUT -> advise(failure, "start every worker with the same --peers, or raise --start-timeout");
            default -> JobException.failed(message, failure);
        };
    }

    private static JobException advise(ExchangeException failure, String advice) {
        return JobException.failed(reason(failure) + "; " + advice + ".", failure);
    }

    /** Runs a step that validates what the user asked for, and turns its {@link IllegalArgumentException} into a refusal. */
    public static <T> T refuseIfInvalid(Supplier<T> step) {
        try {
            return step.get();
        } catch (IllegalArgumentException e) {
            throw JobException.refused(reason(e) + ".", e);
        }
    }

    /** Why it failed, as a clause on one line. */
    public static String reason(Throwable failure) {
        if (failure instanceof FileSystemException file) {
            if (file instanceof NoSuchFileException) {
                return "it does not exist";
            }
            if (file instanceof AccessDeniedException) {
                return "permission denied";
            }
            if (file instanceof FileAlreadyExistsException) {
                return "a file is in the way";
            }
            if (file.getReason() != null) {
                return file.getReason();
            }
        }
        if (failure instanceof EOFException) {
            return "it is truncated";
        }
        String message = failure.getMessage() == null ? failure.getClass().getSimpleName() : failure.getMessage();
        String line = message.lines().findFirst().orElse("").strip().replaceFirst("[.!]+$", "");
        // The random id of a job's query means nothing to its user.
        return failure instanceof ExchangeException ? line.replaceFirst("'[0-9a-f]{32}'", "'job'") : line;
    }
}
