package io.tailrace.jobs.internal.launch;

import io.tailrace.error.ExchangeException;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.storage.TempFolder;
import io.tailrace.jobs.internal.worker.ProgressTracker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Runs a process's workers, each on a thread of its own, while the calling thread reports their progress. */
public final class JobRunner {
    private static final long PROGRESS_MILLIS = 200;

    private final JobOptions options;
    private final WorkerProgramFactory program;
    private final ProgressTracker progress = new ProgressTracker();
    private final List<WorkerThread> threads = new ArrayList<>();
    private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
    private final CompletableFuture<Throwable> firstFailure = new CompletableFuture<>();

    private JobRunner(JobOptions options, WorkerProgramFactory program) {
        this.options = options;
        this.program = program;
    }

    public static JobResult run(JobOptions options, WorkerProgramFactory program) throws InterruptedException {
        try (TempFolder temp = new TempFolder(options.temp())) {
            return new JobRunner(options, program).runIn(temp);
        } catch (IOException e) {
            throw JobErrors.explain(e);
        }
    }

    private JobResult runIn(TempFolder temp) throws IOException, InterruptedException {
        for (WorkerSlot slot : WorkerSlot.of(options.workers())) {
            WorkerContext context = new WorkerContext(options, slot.rank(), temp.forWorker(slot.rank()), progress);
            threads.add(new WorkerThread(slot, context, program, this::failed));
        }
        threads.forEach(WorkerThread::start);
        try {
            for (WorkerThread thread : threads) {
                while (!thread.await(PROGRESS_MILLIS)) {
                    options.progress().accept(progress.snapshot());
                }
            }
        } catch (InterruptedException | RuntimeException e) {
            failed(e);
            threads.forEach(WorkerThread::awaitUninterruptibly);
            if (threads.get(0).result() == null) {
                throw e;
            }
            if (e instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
        }
        // Once rank 0 has committed, nothing that befalls its neighbours undoes the job.
        JobResult result = threads.get(0).result();
        if (result == null) {
            throw rootFailure();
        }
        return result;
    }

    /** A pipeline fails its query before its worker hears of it, so a neighbour's echo of the cause may come first. */
    private JobException rootFailure() {
        return failures.stream()
                .map(JobErrors::explain)
                .filter(failure -> !(failure.getCause() instanceof ExchangeException echo
                        && echo.kind() == ExchangeException.Kind.FAILED))
                .findFirst()
                .orElseGet(() -> JobErrors.explain(firstFailure.join()));
    }

    private void failed(Throwable cause) {
        failures.add(cause);
        if (firstFailure.complete(cause)) {
            JobException failure = JobErrors.explain(cause);
            threads.forEach(thread -> thread.stop(failure));
        }
    }
}
