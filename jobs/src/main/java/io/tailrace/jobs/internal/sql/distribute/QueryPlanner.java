package io.tailrace.jobs.internal.sql.distribute;

import io.tailrace.Query;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.sql.algebra.UnsupportedPlanException;
import io.tailrace.jobs.internal.sql.analysis.BoundPlan;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.plan.GeneratedJob;
import io.tailrace.jobs.internal.sql.plan.JobClock;
import io.tailrace.jobs.internal.sql.plan.Stage;
import io.tailrace.jobs.internal.sql.plan.StageGraph;
import io.tailrace.jobs.internal.sql.plan.StagePlanner;
import io.tailrace.jobs.internal.sql.plan.TableCatalog;
import io.tailrace.jobs.internal.sql.script.SqlScript;
import io.tailrace.jobs.internal.sql.script.SqlStatement;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decides how a job runs. One with stages runs as it is written. For a plain one, worker 0 writes a job with stages, and
 * every worker checks that as it would a user's. Whatever goes wrong on the way, the user's own text runs on worker 0, so
 * a query is never refused for being hard to spread, and an error in it is reported in its own terms.
 */
public final class QueryPlanner {
    /** A plan travels in one message, as JSON. */
    private static final int MAX_PLAN_CHARS = Query.MAX_GATHER_BYTES / 8;

    /** Types that an exchange has not been shown to carry unchanged. */
    private static final String UNSENT_TYPES = "VARIANT|GEOMETRY.*|UNION|AGGREGATE_STATE.*|TYPE";

    private static final String SHARED_FILES =
            "Those are the ones of --table, and Parquet files with one schema that are read with no options or virtual columns";

    private final SqlScript script;
    private final TableCatalog tables;
    private final Worker worker;
    private final WorkerContext context;
    private final PlannerLimits limits;
    private final int files;
    private final JobGenerator generator;
    private final Set<Integer> oversizedJoins = new HashSet<>();
    private boolean clockInstalled;

    /** Worker 0's plan, or why it has none. */
    record Proposal(@Nullable GeneratedJob job, String obstacle) {}

    /** Plans for a result that is written as so many {@code files}, or streamed if that is 0. */
    public QueryPlanner(SqlScript script, TableCatalog tables, Worker worker, PlannerLimits limits, int files) {
        this.script = script;
        this.tables = tables;
        this.worker = worker;
        this.context = worker.context();
        this.limits = limits;
        this.files = files;
        this.generator = new JobGenerator(script, tables, context.duckDb(), limits, Math.max(1, files));
    }

    /** A collective step. */
    public StageGraph plan() throws Exception {
        if (script.hasStages()) {
            installClock();
            StageGraph[] graph = new StageGraph[1];
            worker.collectives()
                    .unrecorded()
                    .runOnAll("plan", () -> graph[0] = StagePlanner.plan(script, tables, context, files > 0));
            return graph[0];
        }
        Optional<String> obstacle = obstacle();
        if (obstacle.isPresent()) {
            return onWorkerZero(obstacle.get());
        }
        installClock();
        Proposal proposal = worker.collectives()
                .allGather("plan", Proposal.class, () -> context.rank() == 0 ? propose() : new Proposal(null, ""))
                .get(0);
        GeneratedJob job = proposal.job();
        if (job == null) {
            return onWorkerZero(proposal.obstacle());
        }
        StageGraph[] graph = new StageGraph[1];
        List<String> problems = worker.collectives().unrecorded().allGather("check plan", String.class, () -> {
            try {
                graph[0] = check(job);
                return "";
            } catch (UnsupportedPlanException | JobException e) {
                return explain(e, "its plan does not pass the check");
            }
        });
        return problems.stream()
                .filter(problem -> !problem.isEmpty())
                .findFirst()
                .map(this::onWorkerZero)
                .orElse(graph[0]);
    }

    /** A collective step: another plan, which hashes the joins whose broadcasts proved too large. */
    public StageGraph replan(Collection<Stage> oversized) throws Exception {
        oversized.forEach(stage -> oversizedJoins.add(stage.note().orElseThrow().measuredJoin()));
        return plan();
    }

    /** Refuses a plain job that DuckDB cannot bind, as far as that can be seen without running its statements. */
    public void checkStatements() throws IOException {
        if (!script.hasStages() && script.isDeclarative() && !hidesTable() && !script.mayUse("enum")) {
            generator.check();
        }
    }

    private void installClock() throws Exception {
        if (!clockInstalled) {
            clockInstalled = true;
            JobClock.install(script, worker);
        }
    }

    /** Why the job is not worth planning, if every worker can see that for itself. */
    private Optional<String> obstacle() {
        long rows = tables.names().stream().mapToLong(tables::estimatedRows).sum();
        if (limits.workers() == 1) {
            return Optional.of("the job has one worker");
        } else if (!script.isDeclarative()) {
            return Optional.of("the statement on line "
                    + script.firstImperative().orElseThrow().location().line()
                    + " does more than define a view, a macro or a type");
        } else if (tables.names().isEmpty()) {
            return Optional.of("it reads no table that can be shared out. " + SHARED_FILES);
        } else if (rows < limits.smallRows()) {
            return Optional.of(String.format(Locale.ROOT, "its tables have under %,d rows", limits.smallRows()));
        } else if (hidesTable()) {
            return Optional.of("one of its views has the name of a table");
        } else if (JobClock.isBypassedBy(script)) {
            return Optional.of("it bypasses the clock that the workers share");
        }
        return Optional.empty();
    }

    private boolean hidesTable() {
        return script.statements().stream()
                .anyMatch(statement -> statement.kind() == SqlStatement.Kind.VIEW
                        && tables.names().contains(statement.name()));
    }

    private Proposal propose() throws IOException {
        try {
            GeneratedJob job = generator.generate(oversizedJoins);
            return job.toString().length() > MAX_PLAN_CHARS
                    ? new Proposal(null, "its plan is too long")
                    : new Proposal(job, "");
        } catch (RuntimeException e) {
            return new Proposal(null, explain(e, "DuckDB cannot show its plan as SQL"));
        }
    }

    private String explain(RuntimeException failure, String summary) {
        context.duckDb().checkNotCancelled();
        return failure instanceof UnsupportedPlanException
                ? String.valueOf(failure.getMessage())
                : summary + " (" + JobErrors.reason(failure) + ")";
    }

    private StageGraph check(GeneratedJob job) throws IOException {
        StageGraph graph = StagePlanner.plan(script, job, tables, context);
        for (Stage stage : graph.needed()) {
            if (!graph.warnings(stage).isEmpty()) {
                throw JobException.refused(graph.warnings(stage).get(0));
            }
            requireSendable(SqlColumn.of(stage.rowSchema()));
        }
        if (!job.result().rangeKeys().isEmpty()) {
            requireSendable(job.result().columns());
        }
        // An exchange refuses a column that it cannot carry.
        graph.exchanges().forEach(exchange -> exchange.build(graph.exchanges().size(), worker));
        return graph;
    }

    private static void requireSendable(List<SqlColumn> columns) {
        for (SqlColumn column : columns) {
            if (column.holds(UNSENT_TYPES)) {
                throw new UnsupportedPlanException(
                        "it would send a column of type " + column.type() + " between workers");
            }
        }
    }

    private StageGraph onWorkerZero(String reason) {
        BoundPlan.restore(context.duckDb());
        if (script.statements().size() > 1) {
            context.duckDb().forbidReuse();
        }
        return StagePlanner.onWorkerZero(script, tables, reason);
    }
}
