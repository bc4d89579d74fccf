package io.tailrace.jobs.internal.sql.distribute;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDb;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.duckdb.StandInTable;
import io.tailrace.jobs.internal.sql.algebra.OptimizedPlan;
import io.tailrace.jobs.internal.sql.algebra.RelColumn;
import io.tailrace.jobs.internal.sql.algebra.RelNode;
import io.tailrace.jobs.internal.sql.algebra.UniqueNames;
import io.tailrace.jobs.internal.sql.algebra.UnsupportedPlanException;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.plan.GeneratedJob;
import io.tailrace.jobs.internal.sql.plan.SqlErrors;
import io.tailrace.jobs.internal.sql.plan.TableCatalog;
import io.tailrace.jobs.internal.sql.script.SqlScript;
import io.tailrace.jobs.internal.sql.script.SqlStatement;
import io.tailrace.spec.SortKey;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Has DuckDB optimise a plain job over stand-ins for its tables, and writes that plan as a job with stages. */
final class JobGenerator {
    private final SqlScript script;
    private final TableCatalog tables;
    private final DuckDb duckDb;
    private final PlannerLimits limits;
    private final int files;
    private final UniqueNames stageNames = new UniqueNames();

    /** @param files how many files the result is written as, or 1 if it is streamed */
    JobGenerator(SqlScript script, TableCatalog tables, DuckDb duckDb, PlannerLimits limits, int files) {
        this.script = script;
        this.tables = tables;
        this.duckDb = duckDb;
        this.limits = limits;
        this.files = files;
        tables.names().forEach(stageNames::reserve);
    }

    /**
     * Each call gives the stages new names.
     *
     * @throws UnsupportedPlanException if the query cannot be spread
     * @throws JobException if DuckDB cannot plan it
     */
    GeneratedJob generate(Set<Integer> oversizedJoins) throws IOException {
        try (DuckDbSession session = duckDb.session()) {
            List<RelNode.Table> standIns = define(session);
            if (hasDynamicPivot(session)) {
                throw new UnsupportedPlanException("the columns of a PIVOT with no IN depend on its rows");
            }
            List<SqlColumn> columns = describe(session);
            OptimizedPlan plan = OptimizedPlan.of(duckDb, session, script.resultQuery(), standIns);
            if (plan.readsFirstRowsOnly(limits.smallRows())) {
                throw new UnsupportedPlanException("it needs only the first rows of a table");
            }
            StageWriter stages = new StageWriter(plan.registry(), limits, stageNames);
            HotKeyFinder hotKeys = new HotKeyFinder(duckDb, session, tables, plan.registry(), limits);
            ExchangePlacer placer = new ExchangePlacer(plan, limits, stages, hotKeys, oversizedJoins);

            RelNode root = plan.output().node();
            Set<RelColumn> needed = Set.copyOf(plan.output().columns());
            List<String> items = new ArrayList<>();
            for (RelColumn column : plan.output().columns()) {
                items.add(column + " AS " + SqlText.identifier(plan.names().get(items.size())));
            }
            boolean inParts = files >= limits.workers();
            List<SortKey> rangeKeys = new ArrayList<>();
            PlacedRows rows;
            if (inParts && root instanceof RelNode.Sort sort && placer.isMergeable(sort.order())) {
                rows = placer.placeInput(sort, needed);
                if (rows.isSpread()) {
                    for (RelNode.Ordering key : sort.order()) {
                        rangeKeys.add(
                                new SortKey(SqlText.positional(items.size()), key.descending(), key.nullsFirst()));
                        items.add(key.value().toString());
                    }
                } else {
                    rows = placer.sorted(rows, sort.order());
                }
            } else {
                rows = placer.place(root, needed);
                rows = inParts ? rows : placer.gathered(root, rows, "the result");
            }
            if (stages.stages().isEmpty() && !rows.isSpread()) {
                throw new UnsupportedPlanException("it needs no rows of a large table");
            }
            String settings = script.statements().stream()
                    .filter(statement -> statement.kind() == SqlStatement.Kind.SETTING)
                    .map(setting -> setting.text().strip() + ";\n")
                    .collect(joining());
            return new GeneratedJob(
                    settings + stages.text() + rows.select("", items),
                    stages.stages(),
                    stages.tables(),
                    new GeneratedJob.Result(columns, plan.orderedColumns(), rows.isSpread(), rangeKeys),
                    stages.gathered(),
                    placer.hasLargeRangeJoin());
        }
    }

    /** Throws the refusal that a run would meet as it binds the job's statements. */
    void check() throws IOException {
        try (DuckDbSession session = duckDb.session()) {
            var unused = define(session);
            if (!hasDynamicPivot(session)) {
                var unusedColumns = describe(session);
            }
        }
    }

    private boolean hasDynamicPivot(DuckDbSession session) {
        if (!script.mayUse("pivot") && !script.mayUse("pivot_wider")) {
            return false;
        }
        try {
            var unused = session.texts("EXPLAIN (SQL) " + script.resultQuery());
            return false;
        } catch (JobException e) {
            return DuckDbErrors.of(e)
                    .filter(DuckDbErrors.Failure::isDynamicPivot)
                    .isPresent();
        }
    }

    private List<RelNode.Table> define(DuckDbSession session) throws IOException {
        List<RelNode.Table> standIns = new ArrayList<>();
        for (String name : tables.names()) {
            List<SqlColumn> columns = tables.columns(name, session);
            RelNode.Table table = new RelNode.Table(
                    name,
                    tables.estimatedRows(name),
                    tables.uncompressedBytes(name),
                    columns.stream().map(SqlColumn::name).toList(),
                    columns.stream().map(SqlColumn::type).toList(),
                    column -> tables.distinctValues(name, column));
            session.execute("CREATE TEMP VIEW " + SqlText.identifier(name) + " WITH (defer_binding) AS "
                    + StandInTable.select(standIns.size(), table.rows(), table.columnNames(), table.columnTypes()));
            standIns.add(table);
        }
        for (SqlStatement definition : script.definitions(script.last())) {
            try {
                session.execute(definition.scoped());
            } catch (JobException e) {
                throw SqlErrors.whileChecking(definition, e);
            }
        }
        return standIns;
    }

    private List<SqlColumn> describe(DuckDbSession session) {
        try {
            return SqlColumn.describe(session, script.resultQuery());
        } catch (JobException e) {
            throw SqlErrors.whileChecking(script.last(), e);
        }
    }
}
