package io.tailrace.jobs.internal.launch;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.error.ProcessLimits;
import io.tailrace.jobs.internal.storage.TempFolder;
import io.tailrace.jobs.internal.worker.ProgressTracker;
import io.tailrace.jobs.internal.worker.TaskRunner;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Runs a process's workers, each on a thread of its own, while the calling thread reports their progress.
 *
 * <p>The caller never enters DuckDB or, after a failure, a file system, so it returns in bounded time whatever blocks. A
 * worker that does not stop is abandoned: its files are deleted, but its memory, node and DuckDB are left to its own thread,
 * which releases them if it ever resumes.
 */
public final class JobRunner {
    private static final long PROGRESS_MILLIS = 200;

    /** How long the workers get to stop, from the first failure. */
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(5);

    /** How long the clean-up then gets. It goes on in the background if it needs more. */
    private static final Duration CLEAN_UP_TIMEOUT = Duration.ofSeconds(3);

    /** An event loop, a listening socket, and some files. */
    private static final int DESCRIPTORS_PER_WORKER = 8;

    private static final int SPARE_DESCRIPTORS = 64;

    private final JobOptions options;
    private final Duration stopTimeout;
    private final ProgressTracker progress = new ProgressTracker();
    private final List<WorkerThread> workers = new ArrayList<>();
    private final JobFailures failures = new JobFailures();
    private volatile boolean outcomeUnknown;

    JobRunner(JobOptions options, Duration stopTimeout) {
        this.options = options;
        this.stopTimeout = stopTimeout;
    }

    public static JobResult run(JobOptions options, WorkerProgram.Factory program) throws InterruptedException {
        return new JobRunner(options, STOP_TIMEOUT).run(program);
    }

    /** Like {@link #run}. The workers of this process share the program. */
    public static JobResult runAlone(JobOptions options, SoloProgram program) throws InterruptedException {
        return new JobRunner(options, STOP_TIMEOUT).runEach(worker -> worker.runAlone(program));
    }

    JobResult run(WorkerProgram.Factory program) throws InterruptedException {
        return runEach(worker -> worker.runTogether(program));
    }

    private JobResult runEach(WorkerThread.Body program) throws InterruptedException {
        List<WorkerSlot> slots = WorkerSlot.of(options.workers());
        checkFileDescriptors(slots.size(), options.workers().count());
        TempFolder temp = new TempFolder(options.temp());
        try {
            for (WorkerSlot slot : slots) {
                WorkerContext context = new WorkerContext(options, slot.rank(), temp.forWorker(slot.rank()), progress);
                workers.add(new WorkerThread(slot, context, program, failures));
            }
        } catch (IOException | RuntimeException e) {
            failures.add(e);
        }
        var unused = failures.first().thenAccept(cause -> workers.forEach(worker -> worker.stop(cause)));
        CompletableFuture<Void> ended = CompletableFuture.allOf(
                workers.stream().map(WorkerThread::start).toArray(CompletableFuture<?>[]::new));
        try {
            reportProgressUntil(CompletableFuture.anyOf(ended, failures.first()));
        } catch (InterruptedException | RuntimeException | Error e) {
            failures.add(e);
            finish(ended, temp);
            if (committed() == null && !outcomeUnknown) {
                throw e;
            }
            if (e instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
            return result();
        }
        finish(ended, temp);
        return result();
    }

    /** Each worker has a connection to each other, and one from it. Were one refused, the job would only time out. */
    private static void checkFileDescriptors(int local, int all) {
        if (all > 1) {
            ProcessLimits.checkFileDescriptors(
                    local * (2L * (all - 1) + DESCRIPTORS_PER_WORKER) + SPARE_DESCRIPTORS, all);
        }
    }

    private void reportProgressUntil(CompletableFuture<?> done) throws InterruptedException {
        while (true) {
            try {
                done.get(PROGRESS_MILLIS, MILLISECONDS);
                return;
            } catch (TimeoutException e) {
                options.progress().accept(progress.snapshot());
            } catch (ExecutionException e) {
                throw JobErrors.explain(e);
            }
        }
    }

    /** Waits for the workers and cleans up. An interrupt is kept for later. */
    private void finish(CompletableFuture<Void> ended, TempFolder temp) {
        long deadlineNanos =
                System.nanoTime() + stopTimeout.plus(CLEAN_UP_TIMEOUT).toNanos();
        await(ended, stopTimeout.toNanos());
        CompletableFuture<Void> cleaned = CompletableFuture.runAsync(
                () -> cleanUp(temp),
                task -> TaskRunner.newThread("tailrace-clean-up", task).start());
        await(cleaned, failures.first().isDone() ? deadlineNanos - System.nanoTime() : Long.MAX_VALUE);
    }

    private static void await(CompletableFuture<?> future, long nanos) {
        future.handle((done, failure) -> true)
                .completeOnTimeout(false, nanos, NANOSECONDS)
                .join();
    }

    private void cleanUp(TempFolder temp) {
        try (temp) {
            for (WorkerThread worker : workers) {
                if (!worker.abandon()) {
                    outcomeUnknown = true;
                }
            }
        }
        if (failures.first().isDone()) {
            workers.forEach(WorkerThread::checkInputs);
        }
    }

    /** Once rank 0 has committed, no failure of another worker undoes the job. */
    private @Nullable JobResult committed() {
        return workers.isEmpty() ? null : workers.get(0).result();
    }

    private JobResult result() {
        JobResult result = committed();
        if (result != null) {
            return result;
        }
        JobException cause = failures.rootCause();
        throw outcomeUnknown
                ? JobException.failed(
                        "The outcome is unknown, because the commit did not end (" + JobErrors.reason(cause)
                                + "): see whether the output folder has a new _SUCCESS.",
                        cause)
                : cause;
    }
}
