package io.tailrace.jobs.internal;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.Query;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.internal.output.Commit;
import io.tailrace.jobs.internal.output.Destination;
import io.tailrace.jobs.internal.output.PartFiles;
import io.tailrace.pipeline.DriverExecutor;
import io.tailrace.profile.Profile;
import io.tailrace.spec.Exchange;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** One member of a running job. Its collective steps must be taken by every worker, in the same order. */
public final class Worker {
    private static final String DONE = "";

    /** Passing a batch to DuckDB takes as long as copying thousands of rows. */
    private static final int BATCH_ROWS = 1 << 15;

    /** Nobody waits for a job's first rows, and a reader that pauses for DuckDB must not send half-filled batches. */
    private static final Duration FLUSH_DELAY = Duration.ofSeconds(1);

    private final Workspace workspace;
    private final Query query;
    private final Consumer<Throwable> onFailure;
    private @Nullable Commit commit;
    private int steps;

    Worker(Workspace workspace, Query query, Consumer<Throwable> onFailure) {
        this.workspace = workspace;
        this.query = query;
        this.onFailure = onFailure;
    }

    public Workspace workspace() {
        return workspace;
    }

    public Query query() {
        return query;
    }

    /** An exchange from all the workers to all of them, with the job's wire compression. */
    public Exchange.Builder exchange(String name, Schema schema) {
        return configure(Exchange.builder(name, schema).senders(query.members()).receivers(query.members()));
    }

    /** Gives an exchange the settings that all of a job's have. */
    @CanIgnoreReturnValue
    public Exchange.Builder configure(Exchange.Builder exchange) {
        return exchange.batchRows(BATCH_ROWS)
                .flushDelay(FLUSH_DELAY)
                .compression(workspace.options().wireCompression());
    }

    /** Runs this worker's part of a plan, on as many threads as its budget has. */
    public void execute(io.tailrace.pipeline.Plan plan) throws InterruptedException {
        try (DriverExecutor executor = new DriverExecutor(workspace.budget().threads())) {
            var unused = plan.run(query, executor);
        }
    }

    /** Builds an exchange, and refuses the job if a column cannot be carried or cannot be a key. */
    public static Exchange build(Exchange.Builder exchange) {
        try {
            return exchange.build();
        } catch (IllegalArgumentException e) {
            throw JobException.refused(Failures.reason(e) + ".", e);
        }
    }

    /** Runs each task on a thread of its own, and waits for all. The first to fail fails the job, and is thrown. */
    public void parallel(List<Task> tasks) {
        Tasks.runAll(tasks, onFailure);
    }

    /**
     * A collective step: returns what {@code step} gave on each worker, by rank. If it refuses on one, all refuse, for
     * the same reason.
     */
    @CanIgnoreReturnValue
    public List<List<String>> agree(String name, Callable<List<String>> step) throws Exception {
        List<String> own = new ArrayList<>(List.of(DONE));
        try {
            own.addAll(step.call());
        } catch (JobException e) {
            if (!e.isRefusal()) {
                throw e;
            }
            own.set(0, requireNonNull(e.getMessage()));
        }
        List<List<String>> all = query.allGather(name + "-" + steps++, Texts.encode(own)).stream()
                .map(Texts::decode)
                .toList();
        for (List<String> texts : all) {
            if (!texts.get(0).equals(DONE)) {
                // Nobody fails the query before everybody has read why.
                query.allGatherAsync("refused", new byte[0])
                        .exceptionally(failure -> List.of())
                        .join();
                throw JobException.refused(texts.get(0));
            }
        }
        return all.stream().map(texts -> texts.subList(1, texts.size())).toList();
    }

    /** A collective step: makes the hidden folder for a result of {@code files} files, each written by some worker. */
    public PartFiles stage(Destination destination, Layout layout, int files) throws Exception {
        commit = new Commit(this, destination, layout, files);
        return commit.begin();
    }

    JobResult run(Plan plan, long startNanos) throws Exception {
        workspace.duckDb().watch(query);
        try {
            workspace.progress().enter("running");
            plan.run(this);
            Profile profile = query.gatherProfile();
            Set<String> notes = new LinkedHashSet<>();
            agree("notes", workspace::notes).forEach(notes::addAll);
            List<JobResult.Part> parts = List.of();
            if (commit == null) {
                query.finish();
            } else {
                parts = commit.complete();
            }
            return new JobResult(
                    workspace.workers(),
                    parts,
                    List.copyOf(notes),
                    profile,
                    Duration.ofNanos(System.nanoTime() - startNanos));
        } catch (Throwable e) {
            onFailure.accept(e);
            throw e;
        } finally {
            if (commit != null) {
                commit.close();
            }
        }
    }
}
