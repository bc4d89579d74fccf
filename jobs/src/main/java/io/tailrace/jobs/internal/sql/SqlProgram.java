package io.tailrace.jobs.internal.sql;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.Workers;
import io.tailrace.jobs.internal.checkpoint.TaskJob;
import io.tailrace.jobs.internal.checkpoint.TaskProgram;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import io.tailrace.jobs.internal.launch.JobRunner;
import io.tailrace.jobs.internal.launch.WorkerProgram;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.output.OutputFolder;
import io.tailrace.jobs.internal.output.ResultFiles;
import io.tailrace.jobs.internal.sql.distribute.NamedFiles;
import io.tailrace.jobs.internal.sql.distribute.PlannerLimits;
import io.tailrace.jobs.internal.sql.distribute.QueryPlanner;
import io.tailrace.jobs.internal.sql.plan.ExplainPrinter;
import io.tailrace.jobs.internal.sql.plan.JobClock;
import io.tailrace.jobs.internal.sql.plan.ResultLineage;
import io.tailrace.jobs.internal.sql.plan.Stage;
import io.tailrace.jobs.internal.sql.plan.StageGraph;
import io.tailrace.jobs.internal.sql.plan.TableCatalog;
import io.tailrace.jobs.internal.sql.run.ResultTarget;
import io.tailrace.jobs.internal.sql.run.ResultVerifier;
import io.tailrace.jobs.internal.sql.run.ResultWriter;
import io.tailrace.jobs.internal.sql.run.SqlExecution;
import io.tailrace.jobs.internal.sql.run.SqlTasks;
import io.tailrace.jobs.internal.sql.script.SqlScript;
import io.tailrace.jobs.internal.sql.script.SqlStatement;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One worker's part in a SQL job. The statements are checked once the workers have resolved the tables' types. */
public final class SqlProgram implements WorkerProgram, TaskProgram {
    /** Finds a way in which DuckDB may open a file for itself, and sometimes finds one where there is none. */
    private static final Pattern MAY_OPEN_FILES = Pattern.compile(
            "(?i)\\b(read_\\w+|\\w+_scan|parquet_\\w+|sniff_csv|glob|query|query_table)\"?\\s*\\(|\\.(parquet|[ct]sv|(nd)?jsonl?|gz|zst|(duck|d)?db)\\b");

    private static final Pattern QUOTED_ALIAS = Pattern.compile(" AS \"[^\"]*\"");

    private final WorkerContext context;
    private final SqlScript script;
    private final TableCatalog tables;
    private final NamedFiles namedFiles;
    private final ResultTarget target;
    private final @Nullable OutputFolder destination;
    private final boolean check;

    public SqlProgram(
            SqlScript script,
            Map<String, List<String>> inputs,
            ResultTarget target,
            boolean check,
            WorkerContext context) {
        this.context = context;
        this.script = script;
        // Other statements may leave anything in DuckDB. Settings and the clock's macros would stay too.
        if (script.isDeclarative() && !script.hasSettings() && !JobClock.isUsedBy(script)) {
            context.duckDb().allowReuse();
        }
        this.tables = new TableCatalog(inputs, context);
        this.namedFiles = new NamedFiles(script, tables, context);
        this.target = target;
        this.destination =
                target instanceof ResultTarget.Folder folder ? OutputFolder.check(folder.output(), tables.all()) : null;
        this.check = check;
        if (check && destination != null && !destination.canBeReadBack()) {
            throw JobException.refused(
                    "--check reads back plain Parquet, CSV or Arrow part files from a folder: run it without --out, or with such an output.");
        } else if (target.files() > 1 && script.last().isStage()) {
            throw script.last()
                    .refusal(
                            "A job that ends with a stage writes a file on each worker: end it with a SELECT, or leave out --partitions.");
        }
    }

    /** The job, for a run with a checkpoint. */
    public static TaskJob tasks(
            SqlScript script, Map<String, List<String>> inputs, ResultTarget target, boolean check) {
        if (check && target instanceof ResultTarget.Folder) {
            throw JobException.refused(
                    "--check cannot read back the files of a job with --checkpoint: leave out one of the two, or --out.");
        }
        Optional<Output> output =
                target instanceof ResultTarget.Folder folder ? Optional.of(folder.output()) : Optional.empty();
        String result = output.isPresent()
                ? target.files() + " files in " + TaskJob.describe(output.get())
                : target instanceof ResultTarget.Csv ? "CSV" : "Arrow";
        Map<String, List<String>> tables = new TreeMap<>(inputs);
        tables.replaceAll((name, paths) -> TaskJob.canonical(paths));
        return new TaskJob(
                "sql " + (check ? "--check " : "") + textOf(script) + " on " + tables + " to " + result,
                output,
                context -> new SqlProgram(script, tables, target, check, context));
    }

    private static String textOf(SqlScript script) {
        return script.statements().stream().map(SqlStatement::identity).collect(joining("; "));
    }

    /** Plans the job on a worker of its own, and runs nothing. {@code files} is 0 for a result that is streamed. */
    public static String explain(SqlScript script, Map<String, List<String>> inputs, int files, JobOptions options)
            throws InterruptedException {
        StringBuilder text = new StringBuilder();
        var unused = JobRunner.run(
                options.toBuilder().workers(Workers.inProcess(1)).build(), context -> new WorkerProgram() {
                    private final TableCatalog tables = new TableCatalog(inputs, context);
                    private final NamedFiles namedFiles = new NamedFiles(script, tables, context);

                    @Override
                    public Map<String, String> identity() {
                        return Map.of();
                    }

                    @Override
                    public void run(Worker worker, OutputCommitter output) throws Exception {
                        SqlScript resolved = namedFiles.resolve(worker);
                        int workers = options.workers().count();
                        long duckDbBytes = context.resources().duckDbBytes()
                                / (options.workers() instanceof Workers.InProcess ? workers : 1);
                        QueryPlanner planner = new QueryPlanner(
                                resolved, tables, worker, PlannerLimits.of(workers, duckDbBytes), files);
                        StageGraph graph = planner.plan();
                        if (graph.isUnspread()) {
                            planner.checkStatements();
                        }
                        text.append(ExplainPrinter.of(graph));
                    }
                });
        return text.toString();
    }

    @Override
    public Map<String, String> identity() {
        Map<String, String> identity = new LinkedHashMap<>();
        identity.put("the command", check ? "sql --check" : "sql");
        identity.put("the job file", textOf(script));
        identity.putAll(tables.identity());
        identity.put("the output", destination == null ? "no folder" : destination.identity(context));
        identity.put("the number of files", String.valueOf(target.files()));
        return identity;
    }

    @Override
    public void run(Worker worker, OutputCommitter output) throws Exception {
        SqlScript resolved = namedFiles.resolve(worker);
        PlannerLimits limits =
                PlannerLimits.of(context.workers(), context.resources().duckDbBytes());
        QueryPlanner planner = new QueryPlanner(resolved, tables, worker, limits, target.files());
        StageGraph graph = planner.plan();
        for (List<Stage> oversized = run(graph, worker, output);
                !oversized.isEmpty();
                oversized = run(graph, worker, output)) {
            for (Stage stage : oversized) {
                context.note("Stage " + stage.name()
                        + " proved too large to broadcast, so the query ran again with that join's sides hashed.");
            }
            graph = planner.replan(oversized);
        }
        graph.generated().ifPresent(job -> job.notes().forEach(context::note));
        if (graph.provenance() instanceof StageGraph.Provenance.Unspread unspread && context.workers() > 1) {
            context.note("The query ran on worker 0 alone, because " + unspread.reason() + ".");
        }
    }

    /** Returns the broadcasts that proved too large, in which case nothing was delivered. */
    private List<Stage> run(StageGraph graph, Worker worker, OutputCommitter output) throws Exception {
        return new SqlExecution(worker, graph, tables, writer(graph, worker, output, target)).run();
    }

    @Override
    public Optional<OutputFolder> destination() {
        return Optional.ofNullable(destination);
    }

    @Override
    public Plan plan(Worker worker) throws Exception {
        SqlScript resolved = namedFiles.resolve(worker);
        tables.expectSplits();
        long bytes =
                tables.names().stream().mapToLong(tables::uncompressedBytes).sum();
        long taskBytes = TaskSizes.taskBytes(bytes, context);
        int partitions = Math.max(2, TaskSizes.count(bytes, taskBytes));
        PlannerLimits limits = context.journal()
                .settle(
                        "limits",
                        PlannerLimits.class,
                        () -> PlannerLimits.of(
                                SqlTasks.workersFor(partitions),
                                context.resources().duckDbBytes()));
        // One task gets all of a closing SELECT, however many files it then writes, and all that goes into a stream.
        QueryPlanner planner = new QueryPlanner(
                resolved, tables, worker, limits, destination == null || destination.isStream() ? 0 : 1);
        boolean resumable = resolved.isDeclarative()
                && resolved.statements().stream()
                        .map(statement -> QUOTED_ALIAS.matcher(statement.text()).replaceAll(""))
                        .noneMatch(MAY_OPEN_FILES.asPredicate());
        if (destination != null) {
            destination.checkTakes(target.files());
        }
        return new SqlTasks(
                new SqlTasks.Settings(
                        worker,
                        tables,
                        planner,
                        target,
                        (graph, output, to) -> writer(graph, worker, output, to),
                        taskBytes,
                        partitions,
                        resumable),
                planner.plan());
    }

    private ResultWriter writer(StageGraph graph, Worker worker, ResultFiles output, ResultTarget to)
            throws IOException {
        ResultLineage lineage = graph.result().runsOn(context.rank())
                ? ResultLineage.trace(graph.script(), tables, context)
                : ResultLineage.none();
        if (destination != null && destination.format() != Format.CSV) {
            tables.noteLostMetadata();
        }
        ResultVerifier verifier = check && !graph.isUnspread() ? new ResultVerifier(graph, tables, context) : null;
        if (check && verifier == null) {
            context.note("The job ran in one DuckDB, so there was nothing to compare.");
        }
        return new ResultWriter(worker, graph, output, to, destination, tables.maxBatchRows(), lineage, verifier);
    }
}
