package io.tailrace.jobs.internal.sql.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tailrace.HotKeySampler;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.OrderByClause;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.analysis.BoundPlan;
import io.tailrace.jobs.internal.sql.analysis.Relation;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.analysis.UnsoundPlanException;
import io.tailrace.jobs.internal.sql.script.Directive;
import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import io.tailrace.jobs.internal.sql.script.SqlScript;
import io.tailrace.jobs.internal.sql.script.SqlStatement;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.HotKeys;
import io.tailrace.spec.SortKey;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/** Binds and checks a job's statements in order, in a session where each table and each stage is an empty table. */
public final class StagePlanner {
    private static final String CLOSING_SELECT = "closing SELECT";

    private final SqlScript script;
    private final @Nullable GeneratedJob generated;
    private final TableCatalog tables;
    private final int rank;
    private final DuckDbSession session;
    private final Map<String, Relation> relations = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private final List<Stage> stages = new ArrayList<>();
    private final Map<SqlStatement, BoundPlan> plans = new LinkedHashMap<>();
    /** The stages whose rows have an order, from their own ORDER BY or an earlier one. */
    private final Set<String> ordered = new HashSet<>();
    /** For each stage whose rows are pieces that nothing has combined yet, the partial stage that made them. */
    private final Map<String, String> uncombined = new HashMap<>();

    private final Map<String, List<String>> warnings = new HashMap<>();

    private StagePlanner(
            SqlScript script, @Nullable GeneratedJob generated, TableCatalog tables, int rank, DuckDbSession session) {
        this.script = script;
        this.generated = generated;
        this.rank = rank;
        this.tables = tables;
        this.session = session;
    }

    /**
     * Checks a job, and applies its settings to the worker's DuckDB.
     *
     * @param inParts whether each worker writes its part of a closing stage. Otherwise worker 0 gets all its rows.
     * @throws JobException a refusal that gives the line
     */
    public static StageGraph plan(SqlScript script, TableCatalog tables, WorkerContext context, boolean inParts)
            throws IOException {
        try (DuckDbSession session = context.duckDb().session()) {
            BoundPlan.prepare(context.duckDb(), session);
            return new StagePlanner(script, null, tables, context.rank(), session).plan(script, inParts);
        }
    }

    /** Checks the job that the planner wrote for a plain one, in the same way. */
    public static StageGraph plan(SqlScript source, GeneratedJob job, TableCatalog tables, WorkerContext context)
            throws IOException {
        tables.addAliases(job.tables());
        try (DuckDbSession session = context.duckDb().session()) {
            BoundPlan.prepare(context.duckDb(), session);
            return new StagePlanner(SqlScript.parse("the plan", job.text()), job, tables, context.rank(), session)
                    .plan(source, false);
        }
    }

    /** A plain job whose statements worker 0 runs as they are. */
    public static StageGraph onWorkerZero(SqlScript script, TableCatalog tables, String reason) {
        Map<String, Integer> scans = new TreeMap<>();
        tables.names().forEach(name -> scans.put(name, 2));
        SqlStatement last = script.last();
        SqlFragment fragment =
                new SqlFragment(CLOSING_SELECT, last, last.text(), script.definitions(last), true, scans, Map.of());
        return new StageGraph(
                script, new StageGraph.Provenance.Unspread(reason), List.of(), fragment, List.of(), Map.of());
    }

    private StageGraph plan(SqlScript source, boolean inParts) throws IOException {
        // A view is bound when it is read, so a setting also holds for the views above it.
        for (SqlStatement setting : script.statements()) {
            if (setting.kind() == SqlStatement.Kind.SETTING) {
                withLocation(setting, () -> session.execute(setting.scoped()));
            }
        }
        for (String name :
                generated == null ? tables.names() : generated.tables().keySet()) {
            Optional<ExchangeClause> everywhere = Optional.of(ExchangeClause.of(ExchangeClause.Kind.BROADCAST))
                    .filter(all -> tables.isReadWhole(name));
            createEmptyTable(
                    new Relation(name, List.of(), everywhere, List.of()),
                    generated == null
                            ? "AS " + tables.noRows(name)
                            : SqlColumn.emptyTable(tables.columns(name, session)));
        }
        List<SqlFragment> results = new ArrayList<>();
        for (SqlStatement statement : script.statements()) {
            switch (statement.kind()) {
                case VIEW, MACRO, TYPE -> withLocation(statement, () -> define(statement));
                case QUERY -> withLocation(statement, () -> results.add(closingSelect(statement)));
                case SETTING, OTHER -> {}
            }
        }
        SqlFragment result = results.isEmpty() ? readerOfClosingStage(inParts) : results.get(0);
        checkFilters();
        if (generated != null) {
            GeneratedJob job = generated;
            withLocation(script.last(), () -> checkResult(job.result()));
            return new StageGraph(
                    source,
                    new StageGraph.Provenance.Planned(job),
                    stages,
                    result,
                    job.result().orderedColumns(),
                    warnings);
        }
        BoundPlan last = plans.get(script.last());
        Optional.ofNullable(last)
                .flatMap(plan ->
                        script.last().isStage() ? Optional.of(script.last().name()) : plan.uncombinedSource())
                .map(uncombined::get)
                .ifPresent(stage -> warn(
                        stage,
                        "gives a piece on each worker, and the job ends without combining them. "
                                + "Aggregate or limit them in a later stage or in the closing SELECT."));
        return new StageGraph(
                script,
                new StageGraph.Provenance.Written(),
                stages,
                result,
                last == null ? List.of() : last.orderedColumns(),
                warnings);
    }

    /** The planner's closing SELECT may run on every worker, and must have the columns of the user's. */
    private void checkResult(GeneratedJob.Result result) {
        BoundPlan plan = plans.get(script.last());
        if (plan == null
                || (result.onEveryWorker()
                        && plan.place(this::relation, false, false).singleNode())) {
            throw new UnsoundPlanException("cannot run where it was planned to.");
        } else if (rank == 0) {
            List<SqlColumn> columns = SqlColumn.describe(session, script.resultQuery());
            if (!columns.subList(0, columns.size() - result.rangeKeys().size()).equals(result.columns())) {
                throw new UnsoundPlanException("yields " + columns + " in the place of " + result.columns() + ".");
            }
        }
    }

    private void warn(String stage, String problem) {
        warnings.computeIfAbsent(stage, none -> new ArrayList<>()).add(problem);
    }

    private void define(SqlStatement statement) {
        if (statement.kind() == SqlStatement.Kind.VIEW && relations.containsKey(statement.name())) {
            throw statement.refusal("'" + statement.name() + "' is the name of a table. Give the view another.");
        }
        try {
            // The planner writes only stages, and each is bound when it is described.
            session.execute(generated == null ? statement.scoped() : statement.deferred());
        } catch (JobException e) {
            throw statement.kind() == SqlStatement.Kind.VIEW ? withLine(statement, e) : e;
        }
        if (statement.isStage()) {
            stages.add(stage(statement));
        }
    }

    /** DuckDB reports the line of a binder error in a SELECT, but not in a view. */
    private JobException withLine(SqlStatement view, JobException failure) {
        try {
            session.execute("EXPLAIN " + view.body());
            return failure;
        } catch (JobException again) {
            return Objects.equals(again.getMessage(), failure.getMessage()) ? again : failure;
        }
    }

    private Stage stage(SqlStatement statement) {
        String name = statement.name();
        String all = "SELECT * FROM " + SqlText.identifier(name);
        List<SqlColumn> columns = SqlColumn.describe(session, all);
        BoundPlan plan = bind(all);
        plans.put(statement, plan);
        ExchangeKeyResolver keys =
                new ExchangeKeyResolver(statement, new Relation(name, columns, Optional.empty(), List.of()));
        Optional<GeneratedJob.StageNote> note =
                Optional.ofNullable(generated).map(job -> job.stages().get(name));
        ExchangeClause written = keys.clause();
        ExchangeClause clause = note.map(planned ->
                        new ExchangeClause(written.kind(), written.keys(), planned.routing(), planned.hotKeys()))
                .orElse(written);
        boolean byRank = clause.routing() == ExchangeClause.Routing.BY_RANK;
        if (plan.hasCollatedOutput()) {
            throw new UnsoundPlanException(
                    "yields a column with a collation, which an exchange would lose. Apply COLLATE where the rows are read.");
        }
        BoundPlan.Placement placement =
                plan.place(this::relation, statement.isPartial(), !statement.equals(script.last()));
        boolean singleNode = placement.singleNode();
        placement.warnings().forEach(problem -> warn(name, problem));
        (placement.hasPieces() ? Optional.of(name) : plan.uncombinedSource().map(uncombined::get))
                .ifPresent(partial -> uncombined.put(name, partial));
        List<SqlStatement> definitions = script.definitions(statement);
        Set<String> calls = new HashSet<>(statement.calls());
        definitions.stream().filter(used -> !used.isStage()).forEach(used -> calls.addAll(used.calls()));
        calls.removeIf(JobClock::replaces);
        plan.checkDeterministic(calls, !singleNode);

        List<String> names = columns.stream().map(SqlColumn::name).toList();
        // The planner writes a merge wherever an order must cross an exchange.
        List<SortKey> declared = generated == null ? plan.order(names::get) : List.of();
        List<SortKey> order =
                clause.kind() == ExchangeClause.Kind.MERGE || !singleNode ? keys.order(clause, declared) : List.of();
        if (!statement.isPartial()) {
            requireOrderKept(name, plan, declared, order, singleNode);
        }
        String select = columns.stream()
                .map(column -> byRank && clause.columns().contains(column.name())
                        ? rank + " AS " + SqlText.identifier(column.name())
                        : column.exchangeExpression())
                .collect(joining(", ", "SELECT ", " FROM " + SqlText.identifier(name)));
        List<String> types = columns.stream().map(SqlColumn::type).toList();
        RowSchema rowSchema =
                SqlColumn.commonSchema(columns).orElseGet(() -> new RowSchema(session.schema(select), names, types));
        session.execute("DROP VIEW " + SqlText.identifier(name));
        createEmptyTable(new Relation(name, columns, Optional.of(clause), List.of()), SqlColumn.emptyTable(columns));

        List<SqlStatement> withItself = new ArrayList<>(definitions);
        withItself.add(statement);
        String orderBy = byRank ? "" : OrderByClause.of(order, column -> String.valueOf(names.indexOf(column) + 1));
        SqlFragment fragment = new SqlFragment(
                name, statement, select + orderBy, withItself, singleNode, plan.scans(), plan.buildsBefore());
        return new Stage(fragment, clause, rowSchema, order, List.of(), hotKeys(clause.hotKeys()), note);
    }

    private BoundPlan bind(String select) {
        return generated == null ? BoundPlan.of(session, select) : BoundPlan.asWritten(session, select);
    }

    /** Hashes the keys in the form in which an exchange carries them. */
    private HotKeys hotKeys(String select) {
        if (select.isEmpty()) {
            return HotKeys.NONE;
        }
        String sent = SqlColumn.describe(session, select).stream()
                .map(SqlColumn::exchangeExpression)
                .collect(joining(", ", "SELECT ", " FROM (" + select + ")"));
        try (ArrowReader rows = session.query(sent, HotKeys.MAX_KEYS)) {
            rows.loadNextBatch();
            List<FieldVector> columns = rows.getVectorSchemaRoot().getFieldVectors();
            Float8Vector shares = (Float8Vector) columns.get(columns.size() - 1);
            return HotKeySampler.hotKeysOf(
                    new VectorSchemaRoot(columns.subList(0, columns.size() - 1)),
                    rows,
                    IntStream.range(0, shares.getValueCount())
                            .mapToDouble(shares::get)
                            .toArray());
        } catch (IOException | IllegalArgumentException e) {
            throw new UnsoundPlanException("has hot keys that cannot be hashed (" + e.getMessage() + ").");
        }
    }

    private SqlFragment closingSelect(SqlStatement statement) {
        List<SqlStatement> definitions = script.definitions(statement);
        BoundPlan plan;
        try {
            plan = bind(statement.text());
        } catch (UnsoundPlanException noPlan) {
            return closingSelectWithNoPlan(statement, definitions, noPlan);
        }
        plans.put(statement, plan);
        boolean singleNode = generated == null || !generated.result().onEveryWorker();
        return new SqlFragment(
                CLOSING_SELECT,
                statement,
                statement.text(),
                definitions,
                singleNode,
                plan.scans(),
                plan.buildsBefore());
    }

    /** It runs on all the rows, so it needs no analysis. Every relation that it names is assumed to be scanned twice. */
    private SqlFragment closingSelectWithNoPlan(
            SqlStatement statement, List<SqlStatement> definitions, UnsoundPlanException noPlan) {
        // The columns of a PIVOT come from its rows, of which there are none here.
        if (!statement.mayUse("pivot")) {
            var unused = SqlColumn.describe(session, "SELECT * FROM (" + statement.text() + "\n)");
        }
        Map<String, Integer> scans = new TreeMap<>();
        for (String name : relations.keySet()) {
            if (statement.mayUse(name) || definitions.stream().anyMatch(used -> !used.isStage() && used.mayUse(name))) {
                scans.put(name, 2);
            }
        }
        if (definitions.stream().anyMatch(used -> !used.filters().isEmpty())) {
            throw noPlan;
        }
        return new SqlFragment(CLOSING_SELECT, statement, statement.text(), definitions, true, scans, Map.of());
    }

    /** One DuckDB keeps a view's order, so a later LIMIT would pick other rows if an exchange lost it. */
    private void requireOrderKept(
            String stage, BoundPlan plan, List<SortKey> declared, List<SortKey> sent, boolean singleNode) {
        boolean passesOn = singleNode && sent.isEmpty();
        Optional<String> source = plan.orderSource().filter(ordered::contains);
        if (source.isPresent() && !passesOn) {
            throw new UnsoundPlanException("would lose the order that '" + source.get()
                    + "' has from its ORDER BY. Move the ORDER BY " + "into this stage or into the closing SELECT.");
        } else if (!passesOn
                && !sent.subList(0, Math.min(sent.size(), declared.size())).equals(declared)) {
            throw new UnsoundPlanException(
                    "has an ORDER BY that its exchange cannot keep. Order by columns of the stage that are "
                            + "numbers, texts or times, or move the ORDER BY into the closing SELECT.");
        } else if (source.isPresent() || !declared.isEmpty()) {
            ordered.add(stage);
        }
    }

    private SqlFragment readerOfClosingStage(boolean inParts) {
        SqlStatement last = script.last();
        return new SqlFragment(
                (inParts ? "output of " : "result of ") + last.name(),
                last,
                script.resultQuery(),
                List.of(last),
                !inParts,
                Map.of(last.name(), 1),
                Map.of());
    }

    private void checkFilters() {
        stages.replaceAll(stage -> {
            Relation relation = relation(stage.name());
            List<Directive.Filter> filters =
                    new ExchangeKeyResolver(stage.fragment().statement(), relation).filters(relations);
            relations.put(stage.name(), new Relation(stage.name(), relation.columns(), relation.clause(), filters));
            return stage.withFilters(filters);
        });
        plans.forEach((statement, plan) -> withLocation(statement, () -> plan.checkFilters(this::relation)));
        if (!script.last().filters().isEmpty()) {
            throw script.last()
                    .filters()
                    .get(0)
                    .location()
                    .refusal("Nothing joins the last stage, so a filter would change its rows. Remove the filter.");
        }
    }

    private Relation relation(String name) {
        return requireNonNull(relations.get(name));
    }

    private void createEmptyTable(Relation relation, String definition) {
        session.execute("CREATE TEMP TABLE " + SqlText.identifier(relation.name()) + " " + definition);
        relations.put(relation.name(), relation);
    }

    private static void withLocation(SqlStatement statement, Runnable check) {
        try {
            check.run();
        } catch (UnsoundPlanException e) {
            throw statement.refusal(statement.subject() + " " + e.getMessage());
        } catch (JobException e) {
            throw SqlErrors.whileChecking(statement, e);
        }
    }
}
