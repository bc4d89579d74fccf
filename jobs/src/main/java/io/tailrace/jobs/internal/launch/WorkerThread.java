package io.tailrace.jobs.internal.launch;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Workers;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.storage.LockedFolder;
import io.tailrace.jobs.internal.worker.TaskRunner;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.jobs.internal.worker.WorkerResources;
import io.tailrace.profile.NodeMetric;
import io.tailrace.profile.Profile;
import io.tailrace.spec.Address;
import io.tailrace.spec.QueryOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One worker's life cycle: plan, start a node, join the others, run, commit, and release everything. */
final class WorkerThread {
    private final WorkerSlot slot;
    private final WorkerContext context;
    private final Body body;
    private final JobFailures failures;
    private final Thread thread;
    private final CompletableFuture<Void> ended = new CompletableFuture<>();

    @GuardedBy("this")
    private @Nullable Query query;

    @GuardedBy("this")
    private @Nullable JobException stopCause;

    @GuardedBy("this")
    private boolean joining;

    private volatile @Nullable OutputCommitter committer;
    private volatile @Nullable JobResult result;

    // Only the worker's own thread uses these.
    private @Nullable Node node;
    private @Nullable List<Address> members;
    private int planningSteps;

    /** What the thread does between its start and the release of its resources. */
    @FunctionalInterface
    interface Body {
        void run(WorkerThread worker) throws Exception;
    }

    /** What each worker adds to the job's result. */
    private record Report(List<String> notes, List<JobResult.Column> columns, long rowsRead) {}

    WorkerThread(WorkerSlot slot, WorkerContext context, Body body, JobFailures failures) {
        this.slot = slot;
        this.context = context;
        this.body = body;
        this.failures = failures;
        this.thread = TaskRunner.newThread("tailrace-worker-" + slot.rank(), this::runToEnd);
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

    /** Makes the worker stop soon, wherever it is. Any thread may call this. */
    void stop(JobException cause) {
        context.duckDb().cancel(cause);
        Query running;
        synchronized (this) {
            stopCause = cause;
            running = query;
            if (joining && !Thread.currentThread().equals(thread)) {
                thread.interrupt();
            }
        }
        if (running != null) {
            running.fail(cause);
        }
    }

    private void runToEnd() {
        try (context;
                AutoCloseable stopsNode = this::closeNode) {
            body.run(this);
        } catch (Throwable e) {
            failures.add(e);
        } finally {
            ended.complete(null);
        }
    }

    void runTogether(WorkerProgram.Factory factory) throws Exception {
        long startNanos = System.nanoTime();
        context.setPeers(this::withPeers);
        WorkerProgram program = reportingFailure(() -> factory.plan(context));
        try (Query joined = reportingFailure(() -> join("job", program.identity()))) {
            run(Worker.of(context, joined, failures::add), program, startNanos);
        }
    }

    void runAlone(SoloProgram program) throws Exception {
        // Progress is reported to the team's query, whose failure ends the other.
        QueryOptions untimed = QueryOptions.builder().noStallTimeout().build();
        try (Query team = reportingFailure(() -> join("job", program.identity()));
                Query own = requireNonNull(node).openQuery(LockedFolder.newId(), List.of(node.address()), untimed)) {
            context.duckDb().watch(team);
            context.duckDb().onCancel(own::fail);
            // The team's query finds a stall only while a worker waits for another.
            context.options().checkpoint().ifPresent(context.duckDb()::requireProgress);
            Worker alone = Worker.of(context, own, failures::add);
            context.setPeers(new WorkerContext.Peers() {
                @Override
                public <T> T run(Map<String, String> identity, WorkerContext.PeerStep<T> step) throws Exception {
                    return step.run(alone);
                }
            });
            try (OutputCommitter output = new OutputCommitter(alone)) {
                committer = output;
                result = reportingFailure(() -> program.run(Worker.of(context, team, failures::add), alone, output));
            }
        }
    }

    private <T> T withPeers(Map<String, String> identity, WorkerContext.PeerStep<T> step) throws Exception {
        try (Query early = reportingFailure(() -> join("planning-" + planningSteps++, identity))) {
            context.duckDb().watch(early);
            return reportingFailure(() -> {
                T value = step.run(Worker.of(context, early, failures::add));
                early.finish();
                return value;
            });
        } finally {
            synchronized (this) {
                query = null;
            }
        }
    }

    private void closeNode() {
        if (node != null) {
            node.close();
        }
    }

    private void run(Worker worker, WorkerProgram program, long startNanos) throws Exception {
        context.duckDb().watch(worker.query());
        try (OutputCommitter output = new OutputCommitter(worker)) {
            committer = output;
            result = reportingFailure(() -> {
                context.keepAlive();
                context.progress().enter("running");
                program.run(worker, output);
                context.checkInputs();
                noteSharedMemory();
                Profile profile = worker.query().gatherProfile();
                List<Report> reports = worker.collectives()
                        .allGather(
                                "notes",
                                Report.class,
                                () -> new Report(
                                        List.of(context.notes()),
                                        context.rank() == 0 ? output.columns() : List.of(),
                                        context.rowsRead()));
                List<JobResult.Part> parts = output.commit();
                return new JobResult(
                        context.workers(),
                        parts,
                        reports.stream()
                                .flatMap(report -> report.notes().stream())
                                .distinct()
                                .toList(),
                        profile,
                        Duration.ofNanos(System.nanoTime() - startNanos),
                        reports.get(0).columns(),
                        reports.stream().map(Report::rowsRead).toList(),
                        output.hasBegun() ? 0 : context.progress().snapshot().rowsWritten());
            });
        }
    }

    private void noteSharedMemory() {
        if (!(context.options().workers() instanceof Workers.InProcess)
                && requireNonNull(node).metric(NodeMetric.TOTAL_SHARED_MEMORY_BYTES) > 0) {
            context.note("Workers on one host passed rows through shared memory.");
        }
    }

    /** Reports a failure before resources are closed, since closing them makes other workers fail with less to say. */
    private <T> T reportingFailure(Callable<T> step) throws Exception {
        try {
            return step.call();
        } catch (Throwable e) {
            failures.add(e);
            throw e;
        }
    }

    private Node startNode() throws IOException {
        WorkerResources resources = context.resources();
        Node.Builder builder = Node.builder()
                .allocator(context.allocator())
                // An event loop takes three file descriptors, so workers that share a machine do not each size for it.
                .ioThreads(Math.max(1, Math.min(8, resources.threads() / 4)))
                .memoryLimitBytes(resources.exchangeBytes())
                .spill(
                        Files.createDirectory(context.temp().resolve("exchange")),
                        resources.spillBytes().orElse(1L << 60));
        slot.configureNode().andThen(context.options().node()).accept(builder);
        return builder.start();
    }

    private Query join(String name, Map<String, String> agreed) throws Exception {
        if (node == null) {
            node = startNode();
        }
        context.progress().enter("waiting for the other workers");
        Query joined;
        synchronized (this) {
            if (stopCause != null) {
                throw stopCause;
            }
            joining = true;
        }
        try {
            if (members == null) {
                members = slot.discovery().peers(node.address());
            }
            if (members.size() != context.options().workers().count()
                    || members.indexOf(node.address()) != slot.rank()) {
                throw JobException.refused("Worker " + slot.rank() + " of "
                        + context.options().workers().count() + " is at " + node.address()
                        + ", which is not its place among the peers " + members + ".");
            }
            Map<String, String> identity = new LinkedHashMap<>(agreed);
            identity.put("the CSV options", context.options().csv().toString());
            joined = Rendezvous.open(
                    name, node, members, identity, context.options().query());
        } finally {
            synchronized (this) {
                joining = false;
                Thread.interrupted();
            }
        }
        JobException cause;
        synchronized (this) {
            query = joined;
            cause = stopCause;
        }
        if (cause != null) {
            joined.fail(cause);
        }
        return joined;
    }
}
