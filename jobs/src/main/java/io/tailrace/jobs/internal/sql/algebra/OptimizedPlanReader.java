package io.tailrace.jobs.internal.sql.algebra;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.StandInTable;
import io.tailrace.jobs.internal.sql.algebra.RelNode.Output;
import io.tailrace.jobs.internal.sql.analysis.FunctionVolatility;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Reads the syntax tree of what {@code EXPLAIN (SQL)} prints. That form is regular: every relation has an alias and a list
 * of column names, and every column is qualified. It is also new, and may change with DuckDB's version, so whatever is
 * not known here ends the reading.
 */
final class OptimizedPlanReader {
    private static final String MARK_COLUMN = "__mark_join_marker";

    private final List<RelNode.Table> tables;
    private final FunctionVolatility functions;
    private final ColumnRegistry registry;
    private final ExpressionReader expressions;

    /** The rows of a FROM clause, and their columns by qualified name. */
    private record From(RelNode node, Map<String, RelColumn> scope) {}

    OptimizedPlanReader(DuckDbSession session, List<RelNode.Table> tables) {
        this.tables = tables;
        this.functions = FunctionVolatility.builtIn(session);
        this.registry = new ColumnRegistry(session);
        this.expressions = new ExpressionReader(session, functions);
    }

    OptimizedPlan read(JsonNode root) {
        registry.reserve(MARK_COLUMN);
        reserveLambdaParameters(root);
        List<String> names = new ArrayList<>();
        root.path("select_list").forEach(item -> names.add(item.path("alias").asText()));
        Output output = query(root, Map.of());
        if (names.size() != output.columns().size()) {
            throw unknown("result");
        }
        return new OptimizedPlan(output, names, registry);
    }

    private void reserveLambdaParameters(JsonNode node) {
        if (ExpressionReader.is(node, "LAMBDA")) {
            ExpressionReader.parametersOf(node).forEach(registry::reserve);
        }
        node.forEach(this::reserveLambdaParameters);
    }

    private static UnsupportedPlanException unknown(String what) {
        return new UnsupportedPlanException("DuckDB's plan has an unknown kind of " + what);
    }

    private Output query(JsonNode node, Map<String, Output> outerCtes) {
        Map<String, Output> ctes = new HashMap<>(outerCtes);
        for (JsonNode cte : node.path("cte_map").path("map")) {
            ctes.put(cte.path("key").asText(), query(cte.path("value").path("query_node"), ctes));
        }
        return switch (node.path("type").asText()) {
            case "SELECT_NODE" -> select(node, ctes);
            case "SET_OPERATION_NODE" -> setOperation(node, ctes);
            case "RECURSIVE_CTE_NODE" -> throw UnsupportedPlanException.uses("a recursive CTE");
            default -> throw unknown("query");
        };
    }

    private Output setOperation(JsonNode node, Map<String, Output> ctes) {
        String operator =
                node.path("setop_type").asText() + (node.path("setop_all").asBoolean() ? " ALL" : "");
        List<Output> operands = new ArrayList<>();
        node.path("children").forEach(child -> operands.add(query(child, ctes)));
        if (!node.path("modifiers").isEmpty()
                || !(operator.equals("UNION ALL")
                        || (operator.matches("(INTERSECT|EXCEPT)( ALL)?") && operands.size() == 2))) {
            throw unknown("set operation");
        }
        List<RelColumn> columns = new ArrayList<>();
        for (RelColumn first : operands.get(0).columns()) {
            List<RelColumn> sources = operands.stream()
                    .map(operand -> operand.columns().get(columns.size()))
                    .toList();
            String commonType = sources.stream().map(RelColumn::toString).collect(joining(", ", "coalesce(", ")"));
            columns.add(registry.define(first.name(), RelExpression.of(commonType, sources)));
        }
        return new Output(new RelNode.SetOperation(operator, operands, columns), columns);
    }

    private Output select(JsonNode node, Map<String, Output> ctes) {
        if (node.has("sample")) {
            throw UnsupportedPlanException.uses("a sample");
        } else if (!node.path("aggregate_handling").asText().equals("STANDARD_HANDLING")) {
            throw unknown("GROUP BY");
        }
        From from = from(node.path("from_table"), ctes);
        if (ExpressionReader.is(node.path("select_list").path(0), "STAR")
                && from.node() instanceof RelNode.Values values) {
            if (node.has("where_clause")
                    || !node.path("modifiers").isEmpty()
                    || node.path("select_list").size() > 1) {
                throw unknown("VALUES");
            }
            return new Output(values, values.columns());
        }
        List<JsonNode> afterGrouping = Stream.of("select_list", "having", "qualify", "modifiers")
                .map(node::path)
                .toList();
        afterGrouping.forEach(part -> ExpressionReader.resolve(part, from.scope()));
        ExpressionReader.resolve(node.path("where_clause"), from.scope());
        ExpressionReader.resolve(node.path("group_expressions"), from.scope());

        RelNode rows = filter(from.node(), node.path("where_clause"));
        rows = filter(aggregate(rows, node, afterGrouping), node.path("having"));
        rows = filter(window(rows, afterGrouping), node.path("qualify"));
        Projection projection = new Projection();
        List<RelColumn> columns = projection.columns(node.path("select_list"));
        return new Output(modifiers(rows, projection, columns, node.path("modifiers")), columns);
    }

    private RelNode filter(RelNode input, JsonNode condition) {
        List<RelExpression> terms = ExpressionReader.conjuncts(condition).stream()
                .map(expressions::read)
                .toList();
        return terms.isEmpty() ? input : new RelNode.Filter(input, terms);
    }

    /** Collects the expressions that an operator needs as columns. */
    private final class Projection {
        private final Map<RelColumn, RelExpression> computed = new LinkedHashMap<>();
        private boolean unnests;

        /** The column that has the expression's value. The expression becomes a reference to it. */
        RelColumn column(JsonNode expression) {
            return ExpressionReader.column(expression).orElseGet(() -> newColumn(expression));
        }

        private RelColumn newColumn(JsonNode expression) {
            unnests |= expression.findValuesAsText("function_name").contains("unnest");
            RelExpression value = expressions.read(expression);
            RelColumn column = define(expression, value);
            computed.put(column, value);
            return column;
        }

        List<RelColumn> columns(JsonNode list) {
            List<RelColumn> columns = new ArrayList<>();
            list.forEach(expression -> columns.add(column(expression)));
            return columns;
        }

        RelNode over(RelNode input) {
            return computed.isEmpty() ? input : new RelNode.Project(input, computed, unnests);
        }
    }

    /** Gives an expression a column, and turns it into a reference to that. */
    private RelColumn define(JsonNode expression, RelExpression value) {
        if (value.collates()) {
            throw UnsupportedPlanException.uses("a column with a collation, which an exchange would lose");
        }
        String function = ExpressionReader.function(expression);
        String source = value.reads().stream().findFirst().map(RelColumn::name).orElse("value");
        RelColumn column = registry.define(function.matches("\\w+") ? function + "_" + source : source, value);
        ExpressionReader.replace(expression, column);
        return column;
    }

    private RelNode aggregate(RelNode input, JsonNode select, List<JsonNode> users) {
        JsonNode sets = select.path("group_sets");
        boolean plain = sets.isEmpty()
                || (sets.size() == 1
                        && sets.get(0).size()
                                == select.path("group_expressions").size());
        Projection before = new Projection();
        List<RelColumn> keys = new ArrayList<>();
        Map<JsonNode, RelColumn> computedKeys = new HashMap<>();
        for (JsonNode key : select.path("group_expressions")) {
            if (ExpressionReader.is(key, "CONSTANT")
                    || (!plain
                            && ExpressionReader.column(key)
                                    .filter(keys::contains)
                                    .isPresent())) {
                throw unknown("GROUP BY");
            }
            JsonNode written = ExpressionReader.canonical(key);
            keys.add(before.column(key));
            if (ExpressionReader.column(written).isEmpty()) {
                computedKeys.put(written, keys.get(keys.size() - 1));
            }
        }
        List<List<RelColumn>> groupingSets = new ArrayList<>();
        for (JsonNode set : plain ? List.<JsonNode>of() : sets) {
            List<RelColumn> members = new ArrayList<>();
            set.forEach(index -> members.add(keys.get(index.asInt())));
            groupingSets.add(members);
        }
        RelNode.Aggregate found =
                new RelNode.Aggregate(input, keys, groupingSets, new ArrayList<>(), new LinkedHashMap<>());
        users.forEach(user -> extractAggregates(user, computedKeys, before, found));
        if (keys.isEmpty() && !groupingSets.isEmpty()) {
            throw unknown("GROUP BY");
        } else if (keys.isEmpty() && found.calls().isEmpty()) {
            if (!sets.isEmpty() || select.has("having")) {
                throw unknown("GROUP BY");
            }
            return input;
        }
        return new RelNode.Aggregate(
                before.over(input), keys.stream().distinct().toList(), groupingSets, found.calls(), found.groupings());
    }

    /** Moves the aggregates within a tree into the operator, and refers to them and to its keys by their columns. */
    private void extractAggregates(
            JsonNode tree, Map<JsonNode, RelColumn> computedKeys, Projection before, RelNode.Aggregate into) {
        RelColumn key = computedKeys.isEmpty() || !tree.has("class")
                ? null
                : computedKeys.get(ExpressionReader.canonical(tree));
        if (key != null) {
            ExpressionReader.replace(tree, key);
        } else if (ExpressionReader.is(tree, "FUNCTION") && functions.isAggregate(ExpressionReader.function(tree))) {
            into.calls().add(aggregateCall(tree, before));
        } else {
            tree.forEach(child -> extractAggregates(child, computedKeys, before, into));
            if (tree.path("type").asText().equals("GROUPING_FUNCTION")) {
                RelColumn column = registry.declare("grouping", "BIGINT");
                into.groupings().put(column, expressions.read(tree));
                ExpressionReader.replace(tree, column);
            }
        }
    }

    private RelNode.AggregateCall aggregateCall(JsonNode call, Projection before) {
        if (call.path("export_state").asBoolean()) {
            throw UnsupportedPlanException.uses("EXPORT_STATE");
        }
        String function = ExpressionReader.function(call);
        boolean distinct = call.path("distinct").asBoolean();
        boolean ordered = !call.path("order_bys").path("orders").isEmpty();
        List<RelExpression> arguments = new ArrayList<>();
        for (JsonNode argument : call.path("arguments")) {
            JsonNode value = argument.path("expression");
            boolean mayBeKey = distinct && !ordered && call.path("arguments").size() == 1;
            arguments.add(mayBeKey ? RelExpression.of(before.column(value)) : expressions.read(value));
        }
        RelExpression whole = expressions.read(call);
        return new RelNode.AggregateCall(
                define(call, whole),
                whole,
                function,
                arguments,
                distinct,
                ordered,
                !ordered && !FunctionVolatility.isOrderFree(function));
    }

    private RelNode window(RelNode input, List<JsonNode> users) {
        Projection before = new Projection();
        List<RelNode.WindowCall> calls = new ArrayList<>();
        users.forEach(user -> extractWindows(user, before, calls));
        return calls.isEmpty() ? input : new RelNode.Window(before.over(input), calls);
    }

    private void extractWindows(JsonNode tree, Projection before, List<RelNode.WindowCall> calls) {
        if (ExpressionReader.is(tree, "WINDOW")) {
            List<RelColumn> partitionBy = before.columns(tree.path("partitions"));
            boolean ordered = !tree.path("orders").isEmpty();
            RelExpression call = expressions.read(tree);
            calls.add(new RelNode.WindowCall(define(tree, call), call, partitionBy, ordered));
        } else {
            tree.forEach(child -> extractWindows(child, before, calls));
        }
    }

    private RelNode modifiers(RelNode input, Projection projection, List<RelColumn> columns, JsonNode modifiers) {
        List<RelColumn> distinctOn = List.of();
        List<RelNode.Ordering> order = new ArrayList<>();
        JsonNode limit = null;
        for (JsonNode modifier : modifiers) {
            switch (modifier.path("type").asText()) {
                case "DISTINCT_MODIFIER" -> {
                    JsonNode targets = modifier.path("distinct_on_targets");
                    distinctOn = (targets.isEmpty() ? columns : projection.columns(targets))
                            .stream().distinct().toList();
                }
                case "ORDER_MODIFIER" -> modifier.path("orders").forEach(key -> order.add(ordering(key, projection)));
                case "LIMIT_MODIFIER" -> limit = modifier;
                default -> throw unknown("clause");
            }
        }
        RelNode rows = projection.over(input);
        if (!distinctOn.isEmpty()) {
            boolean onlyKeys = distinctOn.containsAll(columns)
                    && distinctOn.containsAll(order.stream()
                            .flatMap(key -> key.value().reads().stream())
                            .toList());
            rows = onlyKeys
                    ? new RelNode.Aggregate(rows, distinctOn, List.of(), List.of(), Map.of())
                    : new RelNode.DistinctOn(rows, distinctOn, order);
        }
        rows = order.isEmpty() ? rows : new RelNode.Sort(rows, order);
        return limit == null ? rows : limit(rows, limit);
    }

    private RelNode.Ordering ordering(JsonNode key, Projection projection) {
        JsonNode expression = key.path("expression");
        // Every text key is marked as compared by its bytes, as a text with no collation is anyway.
        if (expression.path("collation").asText().equals("C")
                && expression.path("child").findValue("collation") == null) {
            expression = expression.path("child");
        }
        String direction = key.path("type").asText();
        String nulls = key.path("null_order").asText();
        if (!direction.endsWith("SCENDING")
                || !nulls.startsWith("NULLS")
                || ExpressionReader.is(expression, "CONSTANT")) {
            throw unknown("ORDER BY");
        }
        RelExpression value = expression.findValue("collation") != null
                ? expressions.read(expression)
                : RelExpression.of(projection.column(expression));
        return new RelNode.Ordering(value, direction.equals("DESCENDING"), nulls.endsWith("FIRST"));
    }

    private RelNode limit(RelNode input, JsonNode modifier) {
        boolean percentage = !modifier.path("limit_type").asText().equals("ROW_COUNT");
        Optional<RelExpression> limit =
                Optional.ofNullable(modifier.get("limit")).map(expressions::read);
        Optional<RelExpression> offset =
                Optional.ofNullable(modifier.get("offset")).map(expressions::read);
        if (Stream.of(limit, offset)
                .flatMap(Optional::stream)
                .anyMatch(bound -> !bound.reads().isEmpty())) {
            throw unknown("LIMIT");
        }
        Optional<Long> kept = count(modifier.path("limit"));
        Optional<Long> skipped = offset.isEmpty() ? Optional.of(0L) : count(modifier.path("offset"));
        return new RelNode.Limit(
                input,
                () -> limit.map(rows -> " LIMIT (" + rows + (percentage ? ") %" : ")"))
                                .orElse("")
                        + offset.map(rows -> " OFFSET " + rows).orElse(""),
                percentage || kept.isEmpty() || skipped.isEmpty()
                        ? OptionalLong.empty()
                        : OptionalLong.of(kept.get() + skipped.get()));
    }

    private static Optional<Long> count(JsonNode expression) {
        return ExpressionReader.constant(expression)
                .filter(text -> text.matches("\\d{1,17}"))
                .map(Long::valueOf);
    }

    private From from(JsonNode reference, Map<String, Output> ctes) {
        if (reference.has("sample")) {
            throw UnsupportedPlanException.uses("a sample");
        }
        return switch (reference.path("type").asText()) {
            case "EMPTY" -> oneRow();
            case "EXPRESSION_LIST" -> new From(values(reference.path("values")), Map.of());
            case "SUBQUERY" -> {
                Output subquery = query(reference.path("subquery").path("node"), ctes);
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
        List<RelExpression> row = List.of(RelExpression.of("true", List.of()));
        return new From(new RelNode.Values(List.of(row), List.of(registry.declare("one_row", "BOOLEAN"))), Map.of());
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
        if (names.size() != columns.size()) {
            throw unknown("alias");
        }
        Map<String, RelColumn> scope = new LinkedHashMap<>();
        for (int i = 0; i < columns.size(); i++) {
            scope.put(reference.path("alias").asText() + "." + names.get(i).asText(), columns.get(i));
        }
        return new From(node, scope);
    }

    private static boolean isStandIn(JsonNode reference) {
        return ExpressionReader.function(reference.path("function")).equals(StandInTable.FUNCTION);
    }

    private From scan(JsonNode reference) {
        JsonNode number = reference.path("function").path("arguments").path(0).path("expression");
        RelNode.Table table =
                tables.get(count(number).orElseThrow(() -> unknown("scan")).intValue());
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
                    + " to read rows that are no table of the job");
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
                new RelNode.Join(left.node(), right.node(), type, form.equals("ASOF"), conditions, rightColumns, mark),
                scope);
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
