package io.tailrace.jobs.internal.sql.run;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.tailrace.Query;
import io.tailrace.RuntimeFilter;
import io.tailrace.Sink;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.sql.plan.SqlErrors;
import io.tailrace.jobs.internal.sql.plan.SqlFragment;
import io.tailrace.jobs.internal.sql.plan.Stage;
import io.tailrace.jobs.internal.sql.plan.StageExchange;
import io.tailrace.jobs.internal.sql.plan.StageGraph;
import io.tailrace.jobs.internal.sql.plan.TableCatalog;
import io.tailrace.jobs.internal.sql.script.Directive;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.profile.Counter;
import io.tailrace.profile.StageProfile;
import io.tailrace.spec.Exchange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/**
 * One worker's run of a checked job. Every exchange is opened first, and then each step gets a thread and a session.
 *
 * <p>A step may wait on a stream while another's receiver is full. That cannot deadlock, because a receiver that goes
 * unread spills.
 */
public final class SqlExecution {
    /**
     * DuckDB takes a stream for one row, so it must not choose the order or the sides of joins. The others would have it
     * scan an input twice.
     */
    private static final String UNFIT_OPTIMIZERS =
            "join_order,build_side_probe_side,window_self_join,top_n_window_elimination,distinct_aggregate_rewrite";

    private static final long FILTER_WAIT_SECONDS = 10;
    private static final long WATCH_MILLIS = 20;

    private final Worker worker;
    private final Query query;
    private final WorkerContext context;
    private final StageGraph graph;
    private final TableCatalog tables;
    private final ResultWriter resultWriter;
    private final boolean check;
    private final Map<String, Exchange> exchanges = new HashMap<>();
    private final List<StageInput> stageInputs = new ArrayList<>();
    private final Map<String, RuntimeFilter> filters = new HashMap<>();
    private final Map<String, List<RuntimeFilter.Part>> filterParts = new HashMap<>();
    private final Map<String, CompletableFuture<Void>> sentByAll = new HashMap<>();
    private final List<StageOutput> senders = new ArrayList<>();
    private final List<Task> tasks = new ArrayList<>();
    private volatile @Nullable ResultQuery unchecked;

    public SqlExecution(
            Worker worker, StageGraph graph, TableCatalog tables, ResultWriter resultWriter, boolean check) {
        this.worker = worker;
        this.query = worker.query();
        this.context = worker.context();
        this.graph = graph;
        this.tables = tables;
        this.resultWriter = resultWriter;
        this.check = check;
    }

    public void run() throws Exception {
        if (graph.script().hasStages()) {
            context.duckDb().disableOptimizers(List.of(UNFIT_OPTIMIZERS.split(",")));
            context.duckDb().set("delim_join_as_cte", true);
            context.duckDb().set("scheduler_process_partial", true);
        } else if (check) {
            context.note("The job has no stages, so it ran in one DuckDB and there was nothing to compare.");
        }
        graph.channels().forEach(this::openReceiver);
        for (Stage stage : graph.needed()) {
            stage.filters().forEach(this::openFilter);
            graph.startsAfter(stage).forEach(awaited -> sentByAll.putIfAbsent(awaited, new CompletableFuture<>()));
        }
        graph.needed().forEach(this::addStage);
        graph.results().forEach(this::addResult);
        runTasks();
        ResultQuery result = unchecked;
        if (result != null) {
            checkAndDeliver(result);
        }
    }

    private void openReceiver(StageExchange channel) {
        Exchange exchange = StageExchangeFactory.of(channel, graph.channels().size(), worker);
        exchanges.put(channel.name(), exchange);
        if (channel.reaches(query.rank())) {
            StageInput input = new StageInput(
                    channel, query.openReceiver(exchange, query.rank()).source(0), context);
            stageInputs.add(input);
            if (input.isStored()) {
                tasks.add(input::store);
            }
        }
    }

    private void openFilter(Directive.Filter directive) {
        filters.computeIfAbsent(directive.source(), name -> {
            boolean builds = graph.stage(directive.stage()).step().runsOn(query.rank());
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
        if (!stage.step().runsOn(query.rank())) {
            announceSent(stage);
            return;
        }
        List<Sink> sinks = graph.outputs(stage).stream()
                .map(channel -> query.openSink(requireNonNull(exchanges.get(channel.name())), query.rank()))
                .toList();
        List<CompletableFuture<?>> awaitedFilters = new ArrayList<>();
        for (Directive.Filter directive : stage.filters()) {
            RuntimeFilter filter = requireNonNull(filters.get(directive.source()));
            sinks.forEach(sink -> sink.addFilter(filter, List.of(directive.column())));
            if (graph.awaitsFilter(stage, directive.stage())) {
                awaitedFilters.add(filter.arrival());
            }
        }
        CompletableFuture<?> start = all(graph.startsAfter(stage).stream()
                        .map(sentByAll::get)
                        .toList())
                .thenCompose(sent -> all(awaitedFilters).completeOnTimeout(null, FILTER_WAIT_SECONDS, SECONDS));
        FragmentExecution run = newRun(stage.step());
        StageOutput sender =
                new StageOutput(stage, run, sinks, filterParts.getOrDefault(stage.name(), List.of()), context);
        senders.add(sender);
        tasks.add(() -> {
            sender.run(CompletableFuture.anyOf(start, query.outcome()));
            announceSent(stage);
            report(run, graph.outputs(stage));
        });
    }

    private static CompletableFuture<Void> all(List<? extends CompletableFuture<?>> futures) {
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
    }

    private void announceSent(Stage stage) {
        CompletableFuture<Void> sent = sentByAll.get(stage.name());
        if (sent != null) {
            var unused = query.allGatherAsync("sent by stage " + graph.stages().indexOf(stage), new byte[0])
                    .thenRun(() -> sent.complete(null));
        }
    }

    private void addResult(SqlFragment step) {
        if (!step.runsOn(query.rank())) {
            if (graph.results().size() == 1) {
                tasks.add(resultWriter::standBy);
            }
            return;
        }
        FragmentExecution run = newRun(step);
        tasks.add(() -> {
            var unused = run.run(CompletableFuture.completedFuture(null), session -> {
                ResultQuery result = describe(session, step);
                if (check && step.once() && graph.script().hasStages()) {
                    unchecked = result.storedAs(session, "tailrace result");
                } else {
                    resultWriter.deliver(session, result, step.once() ? 1 : context.workers());
                }
            });
            report(run, List.of());
        });
    }

    private static ResultQuery describe(DuckDbSession session, SqlFragment step) {
        try {
            return ResultQuery.of(session, step.select());
        } catch (JobException e) {
            throw SqlErrors.of(step.statement(), e);
        }
    }

    private FragmentExecution newRun(SqlFragment step) {
        List<StageInput> inputs = stageInputs.stream()
                .filter(input -> input.channel().readers().contains(step))
                .toList();
        return new FragmentExecution(step, graph, tables, inputs, context);
    }

    private void report(FragmentExecution run, List<StageExchange> outputs) {
        long blockedNanos = outputs.stream()
                .mapToLong(channel ->
                        query.profile().exchange(channel.name()).total().get(Counter.BLOCKED_NANOS))
                .sum();
        query.reportStage(new StageProfile(
                run.step().name(),
                graph.inputs(run.step()).stream().map(StageExchange::name).toList(),
                outputs.stream().map(StageExchange::name).toList(),
                List.of(run.profile(blockedNanos))));
    }

    /** A stage that is deep in a join or an aggregate does not look at its sinks, so a watcher does that for it. */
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
            while (!unfinished.await(WATCH_MILLIS, MILLISECONDS)) {
                senders.forEach(StageOutput::stopIfUnwanted);
            }
        });
        worker.tasks().runAll(watched);
    }

    private void checkAndDeliver(ResultQuery result) throws Exception {
        context.progress().enter("checking against one DuckDB");
        new ResultVerifier(graph.script(), tables, context).compare(result, graph.orderedColumns());
        if (graph.results().size() == 1) {
            try (DuckDbSession session = context.duckDb().session()) {
                session.execute("SET SESSION preserve_insertion_order = true");
                resultWriter.deliver(session, result, 1);
            }
        }
    }
}
