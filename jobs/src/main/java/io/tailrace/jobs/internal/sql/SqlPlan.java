package io.tailrace.jobs.internal.sql;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.Workers;
import io.tailrace.jobs.internal.JobRunner;
import io.tailrace.jobs.internal.Plan;
import io.tailrace.jobs.internal.Worker;
import io.tailrace.jobs.internal.Workspace;
import io.tailrace.jobs.internal.output.Destination;
import io.tailrace.jobs.internal.sql.plan.Explanation;
import io.tailrace.jobs.internal.sql.plan.Graph;
import io.tailrace.jobs.internal.sql.plan.Planner;
import io.tailrace.jobs.internal.sql.plan.Tables;
import io.tailrace.jobs.internal.sql.run.Execution;
import io.tailrace.jobs.internal.sql.run.Outlet;
import io.tailrace.jobs.internal.sql.run.Target;
import io.tailrace.jobs.internal.sql.script.Script;
import io.tailrace.jobs.internal.sql.script.Statement;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One worker's part in a SQL job. The statements are checked once the workers have settled the tables' types. */
public final class SqlPlan implements Plan {
    private final Script script;
    private final Tables tables;
    private final Target target;
    private final @Nullable Destination destination;
    private final boolean check;

    public SqlPlan(Script script, Map<String, List<String>> inputs, Target target, boolean check, Workspace workspace) {
        this.script = script;
        // Only a file with no stages may hold statements of every kind.
        if (script.hasStages()
                && script.statements().stream().noneMatch(statement -> statement.kind() == Statement.Kind.SETTING)) {
            workspace.duckDb().allowReuse();
        }
        this.tables = new Tables(inputs, workspace);
        this.target = target;
        this.destination =
                target instanceof Target.Folder folder ? Destination.check(folder.output(), tables.all()) : null;
        this.check = check;
    }

    /** Plans the job on a worker of its own, and runs nothing. */
    public static String explain(Script script, Map<String, List<String>> inputs, boolean toFiles, JobOptions options)
            throws InterruptedException {
        StringBuilder text = new StringBuilder();
        var unused =
                JobRunner.run(options.toBuilder().workers(Workers.inProcess(1)).build(), workspace -> new Plan() {
                    private final Tables tables = new Tables(inputs, workspace);

                    @Override
                    public Map<String, String> identity() {
                        return Map.of();
                    }

                    @Override
                    public void run(Worker worker) throws Exception {
                        tables.settle(worker, script);
                        text.append(Explanation.of(Planner.plan(script, tables, workspace, toFiles, !toFiles)));
                    }
                });
        return text.toString();
    }

    @Override
    public Map<String, String> identity() {
        Map<String, String> identity = new LinkedHashMap<>();
        identity.put("the command", check ? "sql --check" : "sql");
        identity.put(
                "the job file",
                script.statements().stream()
                        .map(statement -> statement.identity())
                        .collect(joining("; ")));
        identity.putAll(tables.identity());
        identity.put("the output", destination == null ? "no folder" : destination.identity());
        return identity;
    }

    @Override
    public void run(Worker worker) throws Exception {
        tables.settle(worker, script);
        Graph[] graph = new Graph[1];
        worker.agree("plan", () -> {
            graph[0] =
                    Planner.plan(script, tables, worker.workspace(), destination != null, destination == null || check);
            return List.of();
        });
        new Execution(worker, graph[0], tables, new Outlet(worker, target, destination), check).run();
    }
}
