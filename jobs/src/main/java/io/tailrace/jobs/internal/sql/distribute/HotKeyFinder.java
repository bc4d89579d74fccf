package io.tailrace.jobs.internal.sql.distribute;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDb;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.algebra.ColumnRegistry;
import io.tailrace.jobs.internal.sql.algebra.RelColumn;
import io.tailrace.jobs.internal.sql.algebra.RelExpression;
import io.tailrace.jobs.internal.sql.algebra.RelNode;
import io.tailrace.jobs.internal.sql.plan.TableCatalog;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Finds the keys that would overload one worker of a hash join, in a sample of the table that they come from. A poor
 * sample costs balance, never rows.
 */
final class HotKeyFinder {
    /** A key is hot if it has this fraction of the rows that a worker should get. */
    private static final double HOT_SHARE = 0.1;

    private static final int MAX_KEYS = 1000;
    private static final int MAX_SPLITS = 6;
    private static final int SAMPLED_PERCENT = 3;

    /** Fewer rows than this many for each hot key would make chance look like skew. */
    private static final int MIN_SAMPLED_ROWS = 20;

    private final DuckDbSession session;
    private final DuckDb duckDb;
    private final TableCatalog tables;
    private final ColumnRegistry registry;
    private final PlannerLimits limits;

    /** What the samples so far gave, by the table columns that they were of. */
    private final Map<List<ColumnRegistry.Stored>, List<List<String>>> counted = new HashMap<>();

    HotKeyFinder(
            DuckDb duckDb, DuckDbSession session, TableCatalog tables, ColumnRegistry registry, PlannerLimits limits) {
        this.duckDb = duckDb;
        this.session = session;
        this.tables = tables;
        this.registry = registry;
        this.limits = limits;
    }

    /**
     * A SELECT of constants, with a row for each hot key: its columns, and then its share of the rows.
     *
     * @param computed the expression of each key that is not one of the side's columns
     */
    Optional<String> find(RelNode side, PlacedRows rows, List<RelColumn> keys, Map<RelColumn, RelExpression> computed) {
        if (!rows.isSpread() || rows.estimatedRows() < limits.smallRows()) {
            return Optional.empty();
        }
        List<RelExpression> values = keys.stream()
                .map(key -> computed.getOrDefault(key, RelExpression.of(key)))
                .toList();
        try {
            return sample(
                            side,
                            values.stream()
                                    .flatMap(value -> value.reads().stream())
                                    .collect(Collectors.toSet()))
                    .flatMap(sample -> count(sample, keys, values));
        } catch (JobException e) {
            // The sample has rows that the query's filters might have kept from an expression.
            duckDb.checkNotCancelled();
            return Optional.empty();
        }
    }

    /** A relation with these columns, if they all come row by row from one table, or from a union of such. */
    private Optional<String> sample(RelNode node, Set<RelColumn> columns) {
        if (node instanceof RelNode.Scan scan) {
            boolean thin =
                    scan.table().rows() * SAMPLED_PERCENT / 100.0 > MIN_SAMPLED_ROWS * limits.workers() / HOT_SHARE;
            return !scan.columns().containsAll(columns)
                    ? Optional.empty()
                    : tables.sample(scan.table().name(), MAX_SPLITS)
                            .map(select -> "(SELECT * FROM (" + select + ") AS sampled("
                                    + PlacedRows.list(scan.columns()) + ")"
                                    + (thin ? " USING SAMPLE " + SAMPLED_PERCENT + "% (bernoulli))" : ")"));
        } else if (node instanceof RelNode.Project project) {
            Set<RelColumn> below = new HashSet<>();
            StringBuilder added = new StringBuilder();
            for (RelColumn column : columns) {
                RelExpression value = project.computed().get(column);
                below.addAll(value == null ? Set.of(column) : value.reads());
                added.append(value == null ? "" : ", " + value + " AS " + column);
            }
            return sample(project.input(), below).map(rows -> "(SELECT *" + added + " FROM " + rows + ")");
        } else if (node instanceof RelNode.CteScan scan && scan.columns().containsAll(columns) && !columns.isEmpty()) {
            return sampleAs(scan.definition(), scan.columns(), columns);
        } else if (node instanceof RelNode.SetOperation union
                && union.isUnion()
                && union.columns().containsAll(columns)
                && !columns.isEmpty()) {
            List<String> selects = new ArrayList<>();
            for (RelNode.Output operand : union.operands()) {
                sampleAs(operand, union.columns(), columns)
                        .ifPresent(rows -> selects.add("SELECT " + PlacedRows.list(columns) + " FROM " + rows));
            }
            return Optional.of("(" + String.join(" UNION ALL ", selects) + ")").filter(all -> !selects.isEmpty());
        } else if (node instanceof RelNode.Filter || node instanceof RelNode.Join || node instanceof RelNode.Window) {
            return node.inputs().stream()
                    .flatMap(input -> sample(input, columns).stream())
                    .findFirst();
        }
        return Optional.empty();
    }

    /** Samples a query whose reader knows its columns by these names. */
    private Optional<String> sampleAs(RelNode.Output query, List<RelColumn> names, Set<RelColumn> columns) {
        Map<RelColumn, RelExpression> copies = new HashMap<>();
        columns.forEach(
                column -> copies.put(column, RelExpression.of(query.columns().get(names.indexOf(column)))));
        return sample(new RelNode.Project(query.node(), copies, false), columns);
    }

    private Optional<String> count(String sample, List<RelColumn> keys, List<RelExpression> values) {
        String texts = IntStream.range(0, keys.size())
                .mapToObj(i -> "#" + (i + 1) + " IS NULL, CAST(#" + (i + 1) + " AS VARCHAR)")
                .collect(joining(", "));
        String counts =
                "SELECT " + PlacedRows.list(values) + ", count(*) AS \"#rows\" FROM " + sample + " GROUP BY ALL";
        List<String> rows = new ArrayList<>();
        String select = "SELECT " + texts + ", \"#rows\" / sum(\"#rows\") OVER ()::DOUBLE AS \"#share\" FROM (" + counts
                + ") QUALIFY \"#share\" > " + HOT_SHARE / limits.workers()
                + " AND \"#rows\" > 1 ORDER BY \"#share\" DESC LIMIT " + MAX_KEYS;
        List<ColumnRegistry.Stored> stored = values.stream()
                .flatMap(value -> value.column().flatMap(registry::stored).stream())
                .toList();
        for (List<String> hot : stored.size() < keys.size()
                ? session.texts(select)
                : counted.computeIfAbsent(stored, unseen -> session.texts(select))) {
            StringJoiner row = new StringJoiner(", ", "(", ")");
            for (int i = 0; i < keys.size(); i++) {
                String value = Boolean.parseBoolean(hot.get(2 * i)) ? "NULL" : SqlText.literal(hot.get(2 * i + 1));
                row.add("TRY_CAST(" + value + " AS "
                        + registry.typed(keys.get(i)).type() + ")");
            }
            rows.add(row.add("CAST(" + hot.get(2 * keys.size()) + " AS DOUBLE)").toString());
        }
        return rows.isEmpty()
                ? Optional.empty()
                : Optional.of("SELECT * FROM (VALUES " + String.join(", ", rows) + ")");
    }
}
