package io.tailrace.jobs.internal.launch;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.worker.TaskRunner;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.jobs.internal.worker.WorkerResources;
import io.tailrace.profile.Profile;
import io.tailrace.spec.Address;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One worker's life: plan, start a node, join the others, run, commit, and release everything. */
final class WorkerThread {
    private final WorkerSlot slot;
    private final WorkerContext context;
    private final WorkerProgramFactory program;
    private final JobFailures failures;
    private final Thread thread;
    private final CompletableFuture<Void> ended = new CompletableFuture<>();

    @GuardedBy("this")
    private @Nullable Query query;

    @GuardedBy("this")
    private @Nullable JobException stopped;

    @GuardedBy("this")
    private boolean joining;

    private volatile @Nullable OutputCommitter committer;
    private volatile @Nullable JobResult result;

    WorkerThread(WorkerSlot slot, WorkerContext context, WorkerProgramFactory program, JobFailures failures) {
        this.slot = slot;
        this.context = context;
        this.program = program;
        this.failures = failures;
        this.thread = TaskRunner.newThread("tailrace-worker-" + slot.rank(), this::live);
    }

    /** The result completes when the worker has released everything. */
    CompletableFuture<Void> start() {
        context.duckDb().onCancel(failures::addCancellation);
        try {
            thread.start();
        } catch (OutOfMemoryError noMoreThreads) {
            failures.add(noMoreThreads);
            ended.complete(null);
        }
        return ended;
    }

    /** Deletes the staged files of a worker that was stopped and has not ended. Returns false if it may yet commit. */
    boolean abandon() {
        OutputCommitter output = committer;
        return ended.isDone() || output == null || output.abandon();
    }

    /** Reports an input that has changed since the job found it. */
    void checkInputs() {
        try {
            context.checkInputs();
        } catch (JobException e) {
            failures.addChangedInput(e);
        }
    }

    @Nullable
    JobResult result() {
        return result;
    }

    /** Makes the worker give up soon, wherever it is. Any thread may call this. */
    void stop(JobException cause) {
        context.duckDb().cancel(cause);
        Query running;
        synchronized (this) {
            stopped = cause;
            running = query;
            if (joining && !Thread.currentThread().equals(thread)) {
                thread.interrupt();
            }
        }
        if (running != null) {
            running.fail(cause);
        }
    }

    private void live() {
        long startNanos = System.nanoTime();
        try (context) {
            WorkerProgram plan = reporting(() -> program.plan(context));
            try (Node node = reporting(this::startNode);
                    Query joined = reporting(() -> join(node, plan))) {
                run(Worker.of(context, joined, failures::add), plan, startNanos);
            }
        } catch (Throwable e) {
            failures.add(e);
        } finally {
            ended.complete(null);
        }
    }

    private void run(Worker worker, WorkerProgram plan, long startNanos) throws Exception {
        context.duckDb().watch(worker.query());
        try (OutputCommitter output = new OutputCommitter(worker)) {
            committer = output;
            result = reporting(() -> {
                context.keepAlive();
                context.progress().enter("running");
                plan.run(worker, output);
                context.checkInputs();
                Profile profile = worker.query().gatherProfile();
                List<String> notes = worker.collectives().allGather("notes", String[].class, context::notes).stream()
                        .flatMap(Arrays::stream)
                        .distinct()
                        .toList();
                List<JobResult.Part> parts = output.commit();
                return new JobResult(
                        context.workers(), parts, notes, profile, Duration.ofNanos(System.nanoTime() - startNanos));
            });
        }
    }

    private <T> T reporting(Callable<T> step) throws Exception {
        try {
            return step.call();
        } catch (Throwable e) {
            failures.add(e);
            throw e;
        }
    }

    private Node startNode() throws IOException {
        WorkerResources resources = context.resources();
        Node.Builder node = Node.builder()
                .allocator(context.allocator())
                // An event loop takes three file descriptors, so workers that share a machine do not each size for it.
                .ioThreads(Math.max(1, Math.min(8, resources.threads() / 4)))
                .memoryLimitBytes(resources.exchangeBytes())
                .spill(
                        Files.createDirectory(context.temp().resolve("exchange")),
                        resources.spillBytes().orElse(1L << 60));
        slot.setUp().andThen(context.options().node()).accept(node);
        return node.start();
    }

    private Query join(Node node, WorkerProgram plan) throws Exception {
        context.progress().enter("waiting for the other workers");
        Query joined;
        synchronized (this) {
            if (stopped != null) {
                throw stopped;
            }
            joining = true;
        }
        try {
            List<Address> members = slot.discovery().peers(node.address());
            if (members.size() != context.workers() || members.indexOf(node.address()) != slot.rank()) {
                throw JobException.refused("Worker " + slot.rank() + " of " + context.workers() + " is at "
                        + node.address() + ", which is not its place among the peers " + members + ".");
            }
            Map<String, String> identity = new LinkedHashMap<>(plan.identity());
            identity.put("the CSV options", context.options().csv().toString());
            joined = Rendezvous.open(node, members, identity, context.options().query());
        } finally {
            synchronized (this) {
                joining = false;
                Thread.interrupted();
            }
        }
        JobException cause;
        synchronized (this) {
            query = joined;
            cause = stopped;
        }
        if (cause != null) {
            joined.fail(cause);
        }
        return joined;
    }
}
