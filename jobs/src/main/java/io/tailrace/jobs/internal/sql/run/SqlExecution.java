package io.tailrace.jobs.internal.sql.run;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.tailrace.Query;
import io.tailrace.RuntimeFilter;
import io.tailrace.Sink;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.plan.GeneratedJob;
import io.tailrace.jobs.internal.sql.plan.PhasedSchedule;
import io.tailrace.jobs.internal.sql.plan.SqlErrors;
import io.tailrace.jobs.internal.sql.plan.SqlFragment;
import io.tailrace.jobs.internal.sql.plan.Stage;
import io.tailrace.jobs.internal.sql.plan.StageExchange;
import io.tailrace.jobs.internal.sql.plan.StageGraph;
import io.tailrace.jobs.internal.sql.plan.TableCatalog;
import io.tailrace.jobs.internal.sql.script.Directive;
import io.tailrace.jobs.internal.sql.script.SourceLocation;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.Exchange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;

/**
 * One worker's run of a checked job. Every exchange is opened first, and then each fragment gets a thread and a session.
 *
 * <p>A fragment may wait on a stream while another's receiver is full. That cannot deadlock, because a receiver that goes
 * unread spills.
 */
public final class SqlExecution {
    /**
     * DuckDB estimates a stream at one row, so it must not choose the order or the sides of joins. The others would have it
     * scan an input twice.
     */
    private static final List<String> DISABLED_OPTIMIZERS = List.of(
            "join_order",
            "build_side_probe_side",
            "window_self_join",
            "top_n_window_elimination",
            "distinct_aggregate_rewrite");

    private static final long FILTER_WAIT_SECONDS = 10;
    private static final long POLL_MILLIS = 20;

    /** One thread converts a stage's rows to Arrow, and cannot keep more than so many busy. */
    private static final int MAX_SINK_THREADS = 4;

    private final Worker worker;
    private final Query query;
    private final WorkerContext context;
    private final StageGraph graph;
    private final PhasedSchedule schedule;
    private final TableCatalog tables;
    private final ResultWriter resultWriter;

    private final Map<String, Exchange> coreExchanges = new HashMap<>();
    private final List<StageInput> stageInputs = new ArrayList<>();
    private final Map<String, RuntimeFilter> filters = new HashMap<>();
    private final Map<String, List<RuntimeFilter.Part>> filterParts = new HashMap<>();
    private final Map<String, CompletableFuture<Void>> stageFinished = new HashMap<>();
    private final List<StageOutput> stageOutputs = new ArrayList<>();
    private final List<FragmentExecution> executions = new CopyOnWriteArrayList<>();
    private final List<Task> tasks = new ArrayList<>();
    private final BroadcastGuard guard;

    public SqlExecution(Worker worker, StageGraph graph, TableCatalog tables, ResultWriter resultWriter) {
        this.worker = worker;
        this.query = worker.query();
        this.context = worker.context();
        this.graph = graph;
        this.schedule = graph.schedule();
        this.tables = tables;
        this.resultWriter = resultWriter;
        this.guard = new BroadcastGuard(query, graph.needed(), () -> executions.forEach(FragmentExecution::abandon));
    }

    /** Returns the broadcasts that proved too large. If there are any, nothing was delivered. */
    public List<Stage> run() throws Exception {
        configure(graph, context);
        graph.exchanges().forEach(this::openReceiver);
        for (Stage stage : graph.needed()) {
            SourceLocation location = stage.fragment().statement().location();
            graph.warnings(stage).forEach(warning -> context.note("Warning: " + location.describe(warning)));
            stage.filters().forEach(this::openFilter);
            schedule.startsAfter(stage)
                    .forEach(awaited -> stageFinished.putIfAbsent(awaited, new CompletableFuture<>()));
        }
        graph.needed().forEach(this::addStage);
        addResult(graph.result());
        runTasks();
        List<Stage> oversized = guard.oversized();
        if (oversized.isEmpty()) {
            resultWriter.finish();
        }
        return oversized;
    }

    /** Sets DuckDB up to run the graph's fragments. */
    static void configure(StageGraph graph, WorkerContext context) {
        if (!graph.isUnspread()) {
            List<String> disabled = new ArrayList<>(DISABLED_OPTIMIZERS);
            if (graph.needed().stream().map(Stage::fragment).anyMatch(fragment -> joinsAStream(fragment, graph))
                    || joinsAStream(graph.result(), graph)) {
                // It would group all of a table before a join that may keep few of its rows.
                disabled.add("partial_aggregate_pushdown");
            }
            context.duckDb().disableOptimizers(disabled);
            context.duckDb().set("delim_join_as_cte", true);
            context.duckDb().set("scheduler_process_partial", true);
        }
    }

    private static boolean joinsAStream(SqlFragment fragment, StageGraph graph) {
        return fragment.scans().size() > 1 && !graph.inputs(fragment).isEmpty();
    }

    private void openReceiver(StageExchange exchange) {
        Exchange coreExchange = exchange.build(graph.exchanges().size(), worker);
        coreExchanges.put(exchange.name(), coreExchange);
        if (exchange.reaches(query.rank())) {
            StageInput input = new StageInput(
                    exchange, query.openReceiver(coreExchange, query.rank()).source(0), context);
            stageInputs.add(input);
            if (input.isMaterialized()) {
                tasks.add(input::materialize);
            }
        }
    }

    private void openFilter(Directive.Filter directive) {
        filters.computeIfAbsent(directive.source(), name -> {
            boolean builds = graph.stage(directive.stage()).fragment().runsOn(query.rank());
            RuntimeFilter filter = RuntimeFilter.open(query, name, builds ? 1 : 0);
            if (builds) {
                filterParts
                        .computeIfAbsent(directive.stage(), stage -> new ArrayList<>())
                        .add(filter.newPart(List.of(directive.stageColumn())));
            }
            return filter;
        });
    }

    private void addStage(Stage stage) {
        if (!stage.fragment().runsOn(query.rank())) {
            tasks.add(() -> guard.report(stage, 0));
            announceFinished(stage);
            return;
        }
        int threads = stage.sendsInOrder() ? 1 : Math.min(context.resources().threads(), MAX_SINK_THREADS);
        List<List<Sink>> byExchange = graph.outputs(stage).stream()
                .map(exchange ->
                        query.openSinks(requireNonNull(coreExchanges.get(exchange.name())), query.rank(), threads))
                .toList();
        List<List<Sink>> drivers = IntStream.range(0, threads)
                .mapToObj(driver ->
                        byExchange.stream().map(all -> all.get(driver)).toList())
                .toList();
        List<Sink> sinks = byExchange.stream().flatMap(List::stream).toList();
        List<CompletableFuture<?>> awaitedFilters = new ArrayList<>();
        for (Directive.Filter directive : stage.filters()) {
            RuntimeFilter filter = requireNonNull(filters.get(directive.source()));
            sinks.forEach(sink -> sink.addFilter(filter, List.of(directive.column())));
            if (schedule.awaitsFilter(stage, directive.stage())) {
                awaitedFilters.add(filter.arrival());
            }
        }
        CompletableFuture<?> start = all(schedule.startsAfter(stage).stream()
                        .map(stageFinished::get)
                        .toList())
                .thenCompose(sent -> all(awaitedFilters).completeOnTimeout(null, FILTER_WAIT_SECONDS, SECONDS));
        FragmentExecution execution = newExecution(stage.fragment());
        StageOutput stageOutput = new StageOutput(
                stage,
                execution,
                drivers,
                filterParts.getOrDefault(stage.name(), List.of()),
                guard,
                context.allocator());
        stageOutputs.add(stageOutput);
        tasks.add(() -> {
            stageOutput.run(CompletableFuture.anyOf(start, query.outcome()));
            announceFinished(stage);
            execution.report(query, graph.outputs(stage));
        });
    }

    private static CompletableFuture<Void> all(List<? extends CompletableFuture<?>> futures) {
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
    }

    private void announceFinished(Stage stage) {
        CompletableFuture<Void> sent = stageFinished.get(stage.name());
        if (sent != null) {
            // A user's name may be too long for this, and the planner's differ from one plan to the next.
            Object id = stage.note().isPresent() ? stage.name() : graph.stages().indexOf(stage);
            var unused =
                    query.allGatherAsync("sent by stage " + id, new byte[0]).thenRun(() -> sent.complete(null));
        }
    }

    private void addResult(SqlFragment fragment) {
        if (!fragment.runsOn(query.rank())) {
            tasks.add(() -> {
                if (guard.verdict().get()) {
                    resultWriter.skipDelivery();
                }
            });
            return;
        }
        FragmentExecution execution = newExecution(fragment);
        tasks.add(() -> {
            if (!guard.verdict().get()) {
                execution.stop();
                return;
            }
            var unused = execution.run(
                    CompletableFuture.completedFuture(null),
                    session -> resultWriter.write(session, describe(session, graph)));
            execution.report(query, List.of());
        });
    }

    /** Binds the graph's result, unless the planner has checked its columns and they are of common types. */
    static ResultQuery describe(DuckDbSession session, StageGraph graph) {
        SqlFragment fragment = graph.result();
        try {
            return graph.generated()
                    .map(GeneratedJob::result)
                    .filter(result -> result.rangeKeys().isEmpty())
                    .flatMap(result -> SqlColumn.commonSchema(result.columns()))
                    .map(known -> ResultQuery.of(known, fragment.select()))
                    .orElseGet(() -> ResultQuery.of(session, fragment.select()));
        } catch (JobException e) {
            throw SqlErrors.of(graph.source(fragment), e);
        }
    }

    private FragmentExecution newExecution(SqlFragment fragment) {
        List<StageInput> inputs = stageInputs.stream()
                .filter(input -> input.exchange().readers().contains(fragment))
                .toList();
        FragmentExecution execution =
                new FragmentExecution(fragment, graph, tables, inputs, TableCatalog.Share.of(context), context);
        executions.add(execution);
        return execution;
    }

    /** A stage that is building a join or an aggregate does not poll its sinks, so one more task polls them. */
    private void runTasks() {
        CountDownLatch unfinished = new CountDownLatch(tasks.size());
        List<Task> watched = new ArrayList<>();
        for (Task task : tasks) {
            watched.add(() -> {
                try {
                    task.run();
                } finally {
                    unfinished.countDown();
                }
            });
        }
        watched.add(() -> {
            while (!unfinished.await(POLL_MILLIS, MILLISECONDS)) {
                stageOutputs.forEach(StageOutput::stopIfUnneeded);
            }
        });
        worker.tasks().runAll(watched);
    }
}
