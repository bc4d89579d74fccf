package io.tailrace.jobs.internal.launch;

import io.tailrace.error.ExchangeException;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.util.Comparator;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Everything that went wrong in a process's workers. One failure makes others fail, and the effects may be reported before
 * the cause, so the root cause is chosen by kind, and only then by order. Thread-safe.
 */
final class JobFailures {
    /** Best evidence first. */
    private enum Source {
        /** An input that changed can make a job fail in any way. */
        CHANGED_INPUT,
        THROWN,
        /** Why a worker was told to stop. It is all that is known of one that did not. */
        CANCELLATION,
        /** An interrupt, or a query that some worker failed or closed. That worker has the cause, but may be in another process. */
        THROWN_EFFECT,
        CANCELLATION_EFFECT
    }

    private record Entry(Source source, JobException failure) {}

    private final Queue<Entry> entries = new ConcurrentLinkedQueue<>();
    private final CompletableFuture<JobException> first = new CompletableFuture<>();

    void add(Throwable thrown) {
        JobException failure = JobErrors.explain(thrown);
        add(isEffect(failure) ? Source.THROWN_EFFECT : Source.THROWN, failure);
    }

    void addCancellation(JobException cause) {
        add(isEffect(cause) ? Source.CANCELLATION_EFFECT : Source.CANCELLATION, cause);
    }

    void addChangedInput(JobException failure) {
        // A check may only be repeating why the job was cancelled.
        if (entries.stream().noneMatch(entry -> entry.failure().equals(failure))) {
            add(Source.CHANGED_INPUT, failure);
        }
    }

    private void add(Source source, JobException failure) {
        entries.add(new Entry(source, failure));
        first.complete(failure);
    }

    private static boolean isEffect(JobException failure) {
        if (failure.getCause() instanceof ExchangeException exchange) {
            return exchange.kind() == ExchangeException.Kind.CANCELLED
                    || (exchange.kind() == ExchangeException.Kind.FAILED && exchange.getCause() == null);
        }
        return failure.getCause() instanceof InterruptedException;
    }

    /** Completes with the first failure reported, which need not be the root cause. */
    CompletableFuture<JobException> first() {
        return first;
    }

    JobException rootCause() {
        return entries.stream()
                .min(Comparator.comparing(Entry::source))
                .orElseThrow()
                .failure();
    }
}
