package io.tailrace.jobs.internal.sql.run;

import static java.util.Objects.requireNonNull;

import io.tailrace.Query;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.plan.GeneratedJob;
import io.tailrace.jobs.internal.sql.plan.SqlErrors;
import io.tailrace.jobs.internal.sql.plan.SqlFragment;
import io.tailrace.jobs.internal.sql.plan.StageExchange;
import io.tailrace.jobs.internal.sql.plan.StageGraph;
import io.tailrace.jobs.internal.sql.plan.TableCatalog;
import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import io.tailrace.jobs.internal.sql.script.SqlScript;
import io.tailrace.jobs.internal.sql.script.SqlStatement;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.profile.Counter;
import io.tailrace.profile.StageProfile;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/** One worker's run of one fragment, in a session where each table and stage that it reads is a view of this worker's rows. */
final class FragmentExecution {
    /** What is done with the fragment's query. */
    @FunctionalInterface
    interface Work {
        void run(DuckDbSession session) throws Exception;
    }

    private static final int DUCKDB_VECTOR_ROWS = 2048;

    private final SqlFragment fragment;
    private final StageGraph graph;
    private final TableCatalog tables;
    private final TableCatalog.Share share;
    private final WorkerContext context;
    private final Map<String, FragmentInput> stageInputs = new HashMap<>();
    private final Map<String, ReplayBuffer> replayBuffers = new HashMap<>();
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private final AtomicBoolean inputsReleased = new AtomicBoolean();
    private final LongAdder starvedNanos = new LongAdder();
    private long runningNanos;
    private long waitingNanos;
    private volatile @Nullable DuckDbSession running;
    private volatile boolean abandoned;

    FragmentExecution(
            SqlFragment fragment,
            StageGraph graph,
            TableCatalog tables,
            List<? extends FragmentInput> inputs,
            TableCatalog.Share share,
            WorkerContext context) {
        this.share = share;
        this.fragment = fragment;
        this.graph = graph;
        this.tables = tables;
        this.context = context;
        for (FragmentInput input : inputs) {
            stageInputs.put(input.exchange().stage().name(), input);
            replayBuffers.put(input.exchange().stage().name(), new ReplayBuffer(context.allocator()));
        }
        context.progress().expect(tableBytes());
    }

    /** Does the work, once the futures are complete. Returns false if the fragment was stopped, and so may lack rows. */
    boolean run(CompletableFuture<?> start, Work work) throws Exception {
        try {
            long startNanos = System.nanoTime();
            CompletableFuture.anyOf(start, stopped).get();
            for (FragmentInput input : stageInputs.values()) {
                CompletableFuture.anyOf(input.readable(), stopped).get();
            }
            waitingNanos = System.nanoTime() - startNanos;
            if (!stopped.isDone()) {
                runInSession(work);
            }
            runningNanos = System.nanoTime() - startNanos - waitingNanos;
            context.progress().read(0, tableBytes());
        } catch (JobException e) {
            if (!stopped.isDone() && !abandoned) {
                throw SqlErrors.whileRunning(
                        graph.source(fragment),
                        DuckDbErrors.is(e, DuckDbErrors.Kind.LOST_MESSAGE) ? reproduceFailure(e) : e);
            }
        } finally {
            release();
            replayBuffers.values().forEach(ReplayBuffer::close);
        }
        return !stopped.isDone();
    }

    private void runInSession(Work work) throws Exception {
        try (DuckDbSession session = context.duckDb().session()) {
            running = session;
            try {
                define(
                        session,
                        stage -> requireNonNull(replayBuffers.get(stage))
                                .record(requireNonNull(stageInputs.get(stage)).open(), starvedNanos::add));
                work.run(session);
            } finally {
                running = null;
                // The session cannot close while one of DuckDB's threads waits for a stream.
                stageInputs.values().stream()
                        .filter(input -> !input.isMaterialized())
                        .forEach(FragmentInput::closeStream);
            }
        }
    }

    /** Runs the query again on the retained batches, without streaming, to get the error's message. */
    private JobException reproduceFailure(JobException original) throws IOException {
        // A join of which one side lacks rows might fail in another way.
        if (replayBuffers.size() == 1 || replayBuffers.values().stream().allMatch(ReplayBuffer::isComplete)) {
            try (DuckDbSession session = context.duckDb().session()) {
                define(
                        session,
                        stage -> requireNonNull(replayBuffers.get(stage))
                                .replay(graph.stage(stage).rowSchema().schema()));
                session.execute(
                        "CREATE TEMP TABLE \"tailrace failure\" AS SELECT * FROM (" + fragment.select() + "\n)");
            } catch (JobException e) {
                return e;
            }
        }
        SqlStatement failed = graph.source(fragment);
        String problem = failed.subject() + " failed, and DuckDB lost the reason: --threads 1 shows it.";
        return context.duckDb()
                .findDamagedFile(original)
                .orElseGet(() -> JobException.failed(failed.location().describe(problem), original));
    }

    private void define(DuckDbSession session, Function<String, ArrowReader> streams) throws IOException {
        boolean byRank = !graph.result().equals(fragment)
                && graph.stage(fragment.name()).clause().routing() == ExchangeClause.Routing.BY_RANK;
        boolean ordered = byRank
                || fragment.singleNode()
                || graph.result().equals(fragment)
                || graph.inputs(fragment).stream().anyMatch(StageExchange::isOrdered);
        session.execute("SET SESSION preserve_insertion_order = " + ordered);
        if (byRank || tables.maxBatchRows() < DUCKDB_VECTOR_ROWS) {
            // A filter or a join would coalesce small batches of large rows into whole vectors, and let others pass
            // them.
            session.execute("SET SESSION enable_caching_operators = false");
        }
        // DuckDB takes a stream for one row, and would join it in a nested loop.
        if (!graph.isUnspread() && fragment.statement().mayUse("asof")) {
            session.execute("SET SESSION asof_loop_join_threshold = 0");
        }
        if (graph.generated().filter(GeneratedJob::hasLargeRangeJoin).isPresent()) {
            session.execute("SET SESSION nested_loop_join_threshold = 0; SET SESSION merge_join_threshold = 0");
        }
        for (String table : tablesRead()) {
            view(session, table, tables.select(table, fragment.extent(), share));
        }
        boolean temporary = graph.isUnspread() && context.runsTasks() && isRepeatable(graph, tables);
        for (SqlStatement definition : fragment.definitions()) {
            if (definition.isStage() && !definition.name().equals(fragment.name())) {
                view(session, definition.name(), rowsOf(definition.name(), session, streams));
            } else if (!graph.isUnspread()) {
                session.execute(definition.deferred());
            } else {
                try {
                    session.execute(
                            temporary && definition.kind() != SqlStatement.Kind.SETTING
                                    ? definition.scoped()
                                    : definition.text());
                } catch (JobException e) {
                    throw SqlErrors.of(definition, e);
                }
            }
        }
    }

    /**
     * Whether one DuckDB can run the job's fragments again. The statements of a job that is not spread must then mean the
     * same as TEMP, where a view would clash with a table's, and would not be in the catalogue {@code memory}.
     */
    static boolean isRepeatable(StageGraph graph, TableCatalog tables) {
        SqlScript script = graph.script();
        return !graph.isUnspread()
                || (script.isDeclarative()
                        && script.statements().stream()
                                .filter(statement -> !statement.name().isEmpty())
                                .noneMatch(definition -> script.mayUse("memory")
                                        || tables.names().contains(definition.name())));
    }

    /** The names by which the fragment may read tables. A user's text may name one that its plan does not scan. */
    private List<String> tablesRead() {
        return graph.generated().isPresent()
                ? scannedTables().toList()
                : tables.names().stream()
                        .filter(table -> fragment.scans().containsKey(table) || mayUse(table))
                        .toList();
    }

    private Stream<String> scannedTables() {
        return fragment.scans().keySet().stream()
                .filter(name -> tables.table(name).isPresent());
    }

    private boolean mayUse(String table) {
        return fragment.statement().mayUse(table)
                || fragment.definitions().stream().anyMatch(used -> !used.isStage() && used.mayUse(table));
    }

    private String rowsOf(String stage, DuckDbSession session, Function<String, ArrowReader> streams) {
        RowSchema rowSchema = graph.stage(stage).rowSchema();
        FragmentInput input = stageInputs.get(stage);
        if (input != null) {
            return input.isMaterialized()
                    ? "SELECT * FROM " + input.table()
                    : session.register(streams.apply(stage), rowSchema);
        }
        if (fragment.scans().containsKey(stage)) {
            // Its rows are gathered on another worker.
            return SqlColumn.noRows(SqlColumn.of(rowSchema));
        }
        // The plan showed no scan of it. Were there one, no rows would be a wrong answer.
        return SqlColumn.nulls(SqlColumn.of(rowSchema)) + " WHERE error("
                + SqlText.literal("stage '" + stage + "' is read in a way that cannot be analysed") + ")";
    }

    static void view(DuckDbSession session, String name, String select) {
        session.execute("CREATE TEMP VIEW " + SqlText.identifier(name) + " WITH (defer_binding) AS " + select);
    }

    private long tableBytes() {
        return scannedTables()
                .mapToLong(table -> tables.bytes(table, fragment.extent(), share))
                .sum();
    }

    /** Starts the fragment's query. The caller closes the reader. */
    ArrowReader open(DuckDbSession session, RowSchema rowSchema) {
        ArrowReader rows = StreamingResultReader.open(
                session, fragment.select(), rowSchema, tables.maxBatchRows(), context.allocator());
        // Once the query has produced rows, an error cannot lose its message.
        replayBuffers.values().forEach(ReplayBuffer::close);
        return rows;
    }

    /**
     * Ends the fragment because no reader needs more rows, and stops its upstream stages. Any thread may call this, and should
     * repeat it, because DuckDB misses an interrupt between two statements.
     */
    void stop() {
        stopped.complete(null);
        DuckDbSession session = running;
        if (session != null) {
            session.interrupt();
        }
        release();
    }

    /** From now on its inputs may be cut short, so an error that it meets means nothing. Any thread may call this. */
    void abandon() {
        abandoned = true;
    }

    private void release() {
        if (inputsReleased.compareAndSet(false, true)) {
            stageInputs.values().forEach(FragmentInput::release);
        }
    }

    /** Puts the fragment into the query's profile, once it has ended. */
    void report(Query query, List<StageExchange> outputs) {
        List<String> written = outputs.stream().map(StageExchange::name).toList();
        List<String> read =
                graph.inputs(fragment).stream().map(StageExchange::name).toList();
        long blockedNanos = written.stream()
                .mapToLong(name -> query.profile().exchange(name).total().get(Counter.BLOCKED_NANOS))
                .sum();
        long blocked = Math.min(blockedNanos, runningNanos);
        long starved = Math.min(starvedNanos.sum(), runningNanos - blocked);
        DriverProfile driver = new DriverProfile(
                context.rank(), 0, runningNanos - blocked - starved, blocked, starved + waitingNanos, 0);
        query.reportStage(new StageProfile(fragment.name(), read, written, List.of(driver)));
    }
}
