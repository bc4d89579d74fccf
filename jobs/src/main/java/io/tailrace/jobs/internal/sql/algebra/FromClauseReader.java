package io.tailrace.jobs.internal.sql.algebra;

import static io.tailrace.jobs.internal.sql.algebra.UnsupportedPlanException.unknown;

import com.fasterxml.jackson.databind.JsonNode;
import io.tailrace.jobs.internal.duckdb.StandInTable;
import io.tailrace.jobs.internal.sql.algebra.RelNode.Output;
import io.tailrace.jobs.internal.sql.analysis.FunctionVolatility;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads the tables and joins of a FROM clause for {@link OptimizedPlanReader}. */
final class FromClauseReader {
    static final String MARK_COLUMN = "__mark_join_marker";

    private final List<RelNode.Table> tables;
    private final ColumnRegistry registry;
    private final ExpressionReader expressions;
    private final BiFunction<JsonNode, Map<String, Output>, Output> subqueries;

    /** The rows of a FROM clause, and their columns by qualified name. */
    record From(RelNode node, Map<String, RelColumn> scope) {}

    /** @param subqueries reads a query, given the CTEs that it sees */
    FromClauseReader(
            List<RelNode.Table> tables,
            ColumnRegistry registry,
            ExpressionReader expressions,
            BiFunction<JsonNode, Map<String, Output>, Output> subqueries) {
        this.tables = tables;
        this.registry = registry;
        this.expressions = expressions;
        this.subqueries = subqueries;
    }

    From from(JsonNode reference, Map<String, Output> ctes) {
        if (reference.has("sample")) {
            throw UnsupportedPlanException.uses("a sample");
        }
        return switch (reference.path("type").asText()) {
            case "EMPTY" -> oneRow();
            case "EXPRESSION_LIST" -> new From(values(reference.path("values")), Map.of());
            case "SUBQUERY" -> {
                Output subquery = subqueries.apply(reference.path("subquery").path("node"), ctes);
                yield named(reference, subquery.node(), subquery.columns());
            }
            case "BASE_TABLE" -> cteScan(reference, ctes);
            case "TABLE_FUNCTION" -> isStandIn(reference) ? scan(reference) : tableFunction(oneRow(), reference);
            case "JOIN" -> join(reference, ctes);
            default -> throw unknown("table");
        };
    }

    private From cteScan(JsonNode reference, Map<String, Output> ctes) {
        Output cte = ctes.get(reference.path("table_name").asText());
        if (cte == null || reference.path("qualified_name").path("path").size() != 1) {
            throw UnsupportedPlanException.uses("a table of DuckDB's own");
        }
        List<RelColumn> copies = cte.columns().stream()
                .map(column -> registry.define(column.name(), RelExpression.of(column)))
                .toList();
        return named(reference, new RelNode.CteScan(cte, copies), copies);
    }

    private From oneRow() {
        return new From(copies(1), Map.of());
    }

    /** So many rows, whose one column nothing reads. */
    RelNode.Values copies(int rows) {
        List<RelExpression> row = List.of(RelExpression.of("true", List.of()));
        return new RelNode.Values(Collections.nCopies(rows, row), List.of(registry.declare("one_row", "BOOLEAN")));
    }

    private RelNode values(JsonNode lists) {
        ExpressionReader.resolve(lists, Map.of());
        if (lists.findValue("collation") != null) {
            throw UnsupportedPlanException.uses("a column with a collation, which an exchange would lose");
        }
        List<List<RelExpression>> rows = new ArrayList<>();
        for (JsonNode list : lists) {
            List<RelExpression> row = new ArrayList<>();
            list.forEach(value -> row.add(expressions.read(value)));
            rows.add(row);
        }
        return new RelNode.Values(
                rows,
                rows.get(0).stream()
                        .map(value -> registry.define("value", value))
                        .toList());
    }

    private static From named(JsonNode reference, RelNode node, List<RelColumn> columns) {
        JsonNode names = reference.path("column_name_alias");
        if (!names.isEmpty() && names.size() != columns.size()) {
            throw unknown("alias");
        }
        Map<String, RelColumn> scope = new LinkedHashMap<>();
        for (int i = 0; i < columns.size(); i++) {
            // The CTE of a PIVOT is read with no list, by the names that every SELECT gives its items.
            String name = names.isEmpty() ? "c" + i : names.get(i).asText();
            scope.put(reference.path("alias").asText() + "." + name, columns.get(i));
        }
        return new From(node, scope);
    }

    private static boolean isStandIn(JsonNode reference) {
        return ExpressionReader.function(reference.path("function")).equals(StandInTable.FUNCTION);
    }

    private From scan(JsonNode reference) {
        JsonNode number = reference.path("function").path("arguments").path(0).path("expression");
        RelNode.Table table = tables.get(ExpressionReader.count(number)
                .orElseThrow(() -> unknown("scan"))
                .intValue());
        List<RelColumn> columns = IntStream.range(0, table.columnNames().size())
                .mapToObj(i -> registry.ofTable(table, i))
                .toList();
        return named(reference, new RelNode.Scan(table, columns), columns);
    }

    private From tableFunction(From input, JsonNode reference) {
        JsonNode function = reference.path("function");
        if (!FunctionVolatility.isPureTableFunction(ExpressionReader.function(function))
                || function.findValue("collation") != null) {
            throw UnsupportedPlanException.uses("the table function " + ExpressionReader.function(function)
                    + " to read rows that are no table of the job; name those files with --table");
        }
        ExpressionReader.resolve(function, input.scope());
        RelExpression call = expressions.read(function);
        boolean ordinality = reference.path("with_ordinality").asText().equals("WITH_ORDINALITY");
        List<RelColumn> columns = registry
                .describe(
                        "SELECT generated.*",
                        ", " + call + (ordinality ? " WITH ORDINALITY" : "") + " AS generated",
                        call.reads())
                .stream()
                .map(column -> registry.declare(column.name(), column.type()))
                .toList();
        From generated = named(reference, new RelNode.TableFunction(input.node(), call, ordinality, columns), columns);
        generated.scope().putAll(input.scope());
        return generated;
    }

    private From join(JsonNode reference, Map<String, Output> ctes) {
        String form = reference.path("ref_type").asText();
        String kind = reference.path("join_type").asText().replace("OUTER", "FULL");
        if (form.equals("POSITIONAL")) {
            throw UnsupportedPlanException.uses("a positional join");
        } else if (!form.matches("REGULAR|CROSS|ASOF")
                || !reference.path("using_columns").isEmpty()
                || (!form.equals("CROSS") && !reference.has("condition"))) {
            throw unknown("join");
        }
        JoinType type = Arrays.stream(JoinType.values())
                .filter(known -> known.name().equals(kind))
                .findFirst()
                .orElseThrow(() -> unknown("join"));
        From left = from(reference.path("left"), ctes);
        JsonNode second = reference.path("right");
        if (form.equals("CROSS") && second.path("function").findValue("column_names") != null) {
            return tableFunction(left, second);
        }
        From right = from(second, ctes);
        Map<String, RelColumn> scope = new LinkedHashMap<>(left.scope());
        scope.putAll(right.scope());
        if (scope.size() != left.scope().size() + right.scope().size()
                || (type == JoinType.MARK && scope.containsKey(MARK_COLUMN))) {
            throw unknown("alias");
        }
        ExpressionReader.resolve(reference.path("condition"), scope);
        Set<RelColumn> rightColumns = Set.copyOf(right.scope().values());
        List<RelNode.JoinCondition> conditions = ExpressionReader.conjuncts(reference.path("condition")).stream()
                .map(term -> new RelNode.JoinCondition(expressions.read(term), equality(term, rightColumns)))
                .toList();
        Optional<RelColumn> mark =
                type == JoinType.MARK ? Optional.of(registry.declare("matched", "BOOLEAN")) : Optional.empty();
        mark.ifPresent(column -> scope.put(MARK_COLUMN, column));
        return new From(
                new RelNode.Join(left.node(), right.node(), type, form.equals("ASOF"), conditions, mark), scope);
    }

    private Optional<RelNode.Equality> equality(JsonNode term, Set<RelColumn> rightColumns) {
        String comparison = term.path("type").asText();
        boolean nullsMatch = comparison.equals("COMPARE_NOT_DISTINCT_FROM");
        if (!nullsMatch && !comparison.equals("COMPARE_EQUAL")) {
            return Optional.empty();
        }
        RelExpression first = expressions.read(term.path("left"));
        RelExpression second = expressions.read(term.path("right"));
        return Stream.of(
                        new RelNode.Equality(first, second, nullsMatch),
                        new RelNode.Equality(second, first, nullsMatch))
                .filter(sides -> Stream.of(first, second)
                                .noneMatch(side -> side.reads().isEmpty() || side.isVolatile() || side.collates())
                        && Collections.disjoint(sides.left().reads(), rightColumns)
                        && rightColumns.containsAll(sides.right().reads()))
                .findFirst();
    }
}
