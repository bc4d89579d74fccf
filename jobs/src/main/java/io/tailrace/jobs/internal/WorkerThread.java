package io.tailrace.jobs.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobResult;
import io.tailrace.spec.Address;
import java.io.IOException;
import java.nio.file.Files;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One worker's life: plan, start a node, join the others, run, commit, and release everything. */
final class WorkerThread {
    private final Seat seat;
    private final Workspace workspace;
    private final Program program;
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
    WorkerThread(Seat seat, Workspace workspace, Program program, Consumer<Throwable> onFailure) {
        this.seat = seat;
        this.workspace = workspace;
        this.program = program;
        this.onFailure = onFailure;
        this.thread = new Thread(this::live, "tailrace-worker-" + seat.rank());
    }

    void start() {
        thread.start();
    }

    boolean await(long millis) throws InterruptedException {
        thread.join(millis);
        return !thread.isAlive();
    }

    void awaitUninterruptibly() {
        Tasks.join(thread);
    }

    @Nullable
    JobResult result() {
        return result;
    }

    /** Makes the worker give up soon, wherever it is. Any thread may call this. */
    void stop(JobException cause) {
        workspace.duckDb().cancel(cause);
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
        try (workspace) {
            Plan plan = reporting(() -> program.plan(workspace));
            try (Node node = reporting(this::startNode);
                    Query joined = reporting(() -> join(node, plan))) {
                Worker worker = new Worker(workspace, joined, onFailure);
                result = worker.run(plan, startNanos);
            }
        } catch (Throwable e) {
            onFailure.accept(e);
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
        Budget budget = workspace.budget();
        Node.Builder node = Node.builder()
                .allocator(workspace.allocator())
                .memoryLimitBytes(budget.exchangeBytes())
                .spill(
                        Files.createDirectory(workspace.temp().resolve("exchange")),
                        budget.spillBytes().orElse(1L << 60));
        seat.setUp().andThen(workspace.options().node()).accept(node);
        return node.start();
    }

    private Query join(Node node, Plan plan) throws InterruptedException {
        workspace.progress().enter("waiting for the other workers");
        Query joined;
        synchronized (this) {
            if (stopped != null) {
                throw stopped;
            }
            joining = true;
        }
        try {
            List<Address> members = seat.discovery().peers(node.address());
            if (members.size() != workspace.workers() || members.indexOf(node.address()) != seat.rank()) {
                throw JobException.refused("Worker " + seat.rank() + " of " + workspace.workers() + " is at "
                        + node.address() + ", which is not its place among the peers " + members + ".");
            }
            Map<String, String> identity = new LinkedHashMap<>(plan.identity());
            identity.put("the CSV options", workspace.options().csv().toString());
            joined = Join.open(node, members, identity, workspace.options().query());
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
