package io.tailrace.jobs.internal.sql.run;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.Layout;
import io.tailrace.jobs.internal.Workspace;
import io.tailrace.jobs.internal.duckdb.Session;
import io.tailrace.jobs.internal.duckdb.Sql;
import io.tailrace.jobs.internal.sql.analysis.Column;
import io.tailrace.jobs.internal.sql.plan.Channel;
import io.tailrace.jobs.internal.sql.plan.Graph;
import io.tailrace.jobs.internal.sql.plan.SqlErrors;
import io.tailrace.jobs.internal.sql.plan.Step;
import io.tailrace.jobs.internal.sql.plan.Tables;
import io.tailrace.jobs.internal.sql.script.Statement;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/** One worker's run of one step, in a session where each table and stage that it reads is a view of this worker's rows. */
final class StepRun {
    /** What is done with the step's query. */
    @FunctionalInterface
    interface Work {
        void run(Session session) throws Exception;
    }

    private final Step step;
    private final Graph graph;
    private final Tables tables;
    private final Workspace workspace;
    private final Map<String, Inbox> inboxes = new HashMap<>();
    private final Map<String, Arrivals> arrivals = new HashMap<>();
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private final AtomicBoolean left = new AtomicBoolean();
    private final LongAdder starvedNanos = new LongAdder();
    private long runningNanos;
    private long waitingNanos;
    private volatile @Nullable Session running;

    StepRun(Step step, Graph graph, Tables tables, List<Inbox> inputs, Workspace workspace) {
        this.step = step;
        this.graph = graph;
        this.tables = tables;
        this.workspace = workspace;
        for (Inbox inbox : inputs) {
            inboxes.put(inbox.channel().stage().name(), inbox);
            arrivals.put(inbox.channel().stage().name(), new Arrivals(workspace.allocator()));
        }
        workspace.progress().expect(tableBytes());
    }

    Step step() {
        return step;
    }

    /** Does the work, once the futures are complete. Returns false if the step was stopped, and so may lack rows. */
    boolean run(CompletableFuture<?> start, Work work) throws Exception {
        try {
            long startNanos = System.nanoTime();
            await(start);
            for (Inbox inbox : inboxes.values()) {
                await(inbox.readable());
            }
            waitingNanos = System.nanoTime() - startNanos;
            if (!stopped.isDone()) {
                runInSession(work);
            }
            runningNanos = System.nanoTime() - startNanos - waitingNanos;
            workspace.progress().read(0, tableBytes());
        } catch (JobException e) {
            if (!stopped.isDone()) {
                throw SqlErrors.whileRunning(step.statement(), StreamedRows.lostItsMessage(e) ? failAgain(e) : e);
            }
        } finally {
            leave();
            arrivals.values().forEach(Arrivals::close);
        }
        return !stopped.isDone();
    }

    private void await(CompletableFuture<?> condition) throws InterruptedException, ExecutionException {
        CompletableFuture.anyOf(condition, stopped).get();
    }

    private void runInSession(Work work) throws Exception {
        try (Session session = workspace.duckDb().session()) {
            running = session;
            try {
                define(
                        session,
                        stage -> requireNonNull(arrivals.get(stage))
                                .watch(
                                        requireNonNull(inboxes.get(stage))
                                                .source()
                                                .asReader(),
                                        starvedNanos::add));
                work.run(session);
            } finally {
                running = null;
                // The session cannot close while one of DuckDB's threads waits for a stream.
                inboxes.values().stream()
                        .filter(inbox -> !inbox.isStored())
                        .forEach(inbox -> inbox.source().close());
            }
        }
    }

    /** A statement that is not streamed keeps its message. */
    private JobException failAgain(JobException withNoMessage) throws IOException {
        // A join of which one side lacks rows might fail in another way.
        if (arrivals.size() == 1 || arrivals.values().stream().allMatch(Arrivals::holdsAll)) {
            try (Session session = workspace.duckDb().session()) {
                define(
                        session,
                        stage -> requireNonNull(arrivals.get(stage))
                                .again(graph.stage(stage).layout().schema()));
                session.execute("CREATE TEMP TABLE \"tailrace failure\" AS SELECT * FROM (" + step.select() + "\n)");
            } catch (JobException e) {
                return e;
            }
        }
        Statement failed = step.statement();
        return JobException.failed(
                failed.place()
                        .describe(failed.subject() + " failed, and DuckDB lost the reason: --threads 1 shows it."),
                withNoMessage);
    }

    private void define(Session session, Function<String, ArrowReader> streams) throws IOException {
        boolean ordered = step.once()
                || graph.results().contains(step)
                || graph.inputs(step).stream().anyMatch(Channel::isOrdered);
        session.execute("SET SESSION preserve_insertion_order = " + ordered);
        for (String table : tables.names()) {
            if (step.scans().containsKey(table) || mayUse(table)) {
                view(session, table, tables.select(table, step.extent()));
            }
        }
        for (Statement definition : step.definitions()) {
            if (definition.isStage() && !definition.name().equals(step.name())) {
                view(session, definition.name(), rowsOf(definition.name(), session, streams));
            } else if (graph.script().hasStages()) {
                session.execute(definition.deferred());
            } else {
                try {
                    session.execute(definition.text());
                } catch (JobException e) {
                    throw SqlErrors.of(definition, e);
                }
            }
        }
    }

    private boolean mayUse(String table) {
        return step.statement().mayUse(table)
                || step.definitions().stream().anyMatch(used -> !used.isStage() && used.mayUse(table));
    }

    private String rowsOf(String stage, Session session, Function<String, ArrowReader> streams) {
        Layout layout = graph.stage(stage).layout();
        Inbox inbox = inboxes.get(stage);
        if (inbox != null) {
            return inbox.isStored() ? "SELECT * FROM " + inbox.table() : session.register(streams.apply(stage), layout);
        }
        if (step.scans().containsKey(stage)) {
            // Its rows are gathered on another worker.
            return Column.noRows(Column.of(layout));
        }
        // The plan showed no scan of it. Were there one, no rows would be a wrong answer.
        return Column.nulls(Column.of(layout)) + " WHERE error("
                + Sql.literal("stage '" + stage + "' is read in a way that cannot be analysed") + ")";
    }

    static void view(Session session, String name, String select) {
        session.execute("CREATE TEMP VIEW " + Sql.identifier(name) + " WITH (defer_binding) AS " + select);
    }

    private long tableBytes() {
        return tables.names().stream()
                .filter(step.scans()::containsKey)
                .mapToLong(table -> tables.bytes(table, step.extent()))
                .sum();
    }

    /** Says that the query has yielded rows, so that an error can no longer lose its message. */
    void started() {
        arrivals.values().forEach(Arrivals::close);
    }

    /**
     * Ends the step because nobody wants its rows, and stops those that it reads. Any thread may call this, and should
     * repeat it, because DuckDB misses an interrupt between two statements.
     */
    void stop() {
        stopped.complete(null);
        Session session = running;
        if (session != null) {
            session.interrupt();
        }
        leave();
    }

    private void leave() {
        if (left.compareAndSet(false, true)) {
            inboxes.values().forEach(Inbox::leave);
        }
    }

    /** @param blockedNanos how long the step's sinks had no room */
    DriverProfile profile(long blockedNanos) {
        long blocked = Math.min(blockedNanos, runningNanos);
        long starved = Math.min(starvedNanos.sum(), runningNanos - blocked);
        return new DriverProfile(
                workspace.rank(), 0, runningNanos - blocked - starved, blocked, starved + waitingNanos, 0);
    }
}
