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
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One worker's life: plan, start a node, join the others, run, commit, and release everything. */
final class WorkerThread {
    private final WorkerSlot slot;
    private final WorkerContext context;
    private final WorkerProgramFactory program;
    private final Consumer<Throwable> onFailure;
    private final Thread thread;

    @GuardedBy("this")
    private @Nullable Query query;

    @GuardedBy("this")
    private @Nullable JobException stopped;

    @GuardedBy("this")
    private boolean joining;

    private volatile @Nullable JobResult result;

    /** @param onFailure hears of a failure before any other worker can, so that the first that it hears is the cause */
    WorkerThread(WorkerSlot slot, WorkerContext context, WorkerProgramFactory program, Consumer<Throwable> onFailure) {
        this.slot = slot;
        this.context = context;
        this.program = program;
        this.onFailure = onFailure;
        this.thread = TaskRunner.newThread("tailrace-worker-" + slot.rank(), this::live);
    }

    void start() {
        thread.start();
    }

    boolean await(long millis) throws InterruptedException {
        thread.join(millis);
        return !thread.isAlive();
    }

    void awaitUninterruptibly() {
        TaskRunner.join(thread);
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
                result = run(Worker.of(context, joined, onFailure), plan, startNanos);
            }
        } catch (Throwable e) {
            onFailure.accept(e);
        }
    }

    private JobResult run(Worker worker, WorkerProgram plan, long startNanos) throws Exception {
        context.duckDb().watch(worker.query());
        try (OutputCommitter output = new OutputCommitter(worker)) {
            return reporting(() -> {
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
            onFailure.accept(e);
            throw e;
        }
    }

    private Node startNode() throws IOException {
        WorkerResources resources = context.resources();
        Node.Builder node = Node.builder()
                .allocator(context.allocator())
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
