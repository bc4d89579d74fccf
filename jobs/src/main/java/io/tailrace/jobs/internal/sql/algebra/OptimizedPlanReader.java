package io.tailrace.jobs.internal.sql.algebra;

import static io.tailrace.jobs.internal.sql.algebra.UnsupportedPlanException.unknown;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.sql.algebra.RelNode.Output;
import io.tailrace.jobs.internal.sql.analysis.FunctionVolatility;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;

/**
 * Reads the syntax tree of what {@code EXPLAIN (SQL)} prints. That form is regular: every relation has an alias and a list
 * of column names, and every column is qualified. It is also new, and may change with DuckDB's version, so whatever is
 * not known here ends the reading.
 */
final class OptimizedPlanReader {
    private final FunctionVolatility functions;
    private final ColumnRegistry registry;
    private final ExpressionReader expressions;
    private final FromClauseReader fromClauses;

    OptimizedPlanReader(DuckDbSession session, List<RelNode.Table> tables) {
        this.functions = FunctionVolatility.builtIn(session);
        this.registry = new ColumnRegistry(session);
        this.expressions = new ExpressionReader(session, functions, registry);
        this.fromClauses = new FromClauseReader(tables, registry, expressions, this::query);
    }

    OptimizedPlan read(JsonNode root) {
        registry.reserve(FromClauseReader.MARK_COLUMN);
        reserveLambdaParameters(root);
        root.findParents("null_order").forEach(OptimizedPlanReader::dropByteCollation);
        List<String> names = new ArrayList<>();
        root.path("select_list").forEach(item -> names.add(item.path("alias").asText()));
        Output output = query(root, Map.of());
        if (names.size() != output.columns().size()) {
            throw unknown("result");
        }
        return new OptimizedPlan(output, names, registry);
    }

    /** Every text key of any ORDER BY is marked as compared by its bytes, as a text with no collation is anyway. */
    private static void dropByteCollation(JsonNode key) {
        JsonNode expression = key.path("expression");
        if (expression.path("collation").asText().equals("C")
                && expression.path("child").findValue("collation") == null) {
            ((ObjectNode) key).set("expression", expression.path("child"));
        }
    }

    private void reserveLambdaParameters(JsonNode node) {
        if (ExpressionReader.is(node, "LAMBDA")) {
            ExpressionReader.parametersOf(node).forEach(registry::reserve);
        }
        node.forEach(this::reserveLambdaParameters);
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
        JsonNode modifiers = node.path("modifiers");
        boolean limited = modifiers.path(0).path("type").asText().equals("LIMIT_MODIFIER");
        if (modifiers.size() > (limited ? 1 : 0)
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
        RelNode rows = new RelNode.SetOperation(operator, operands, columns);
        return new Output(limited ? PlanRewrites.limitOperands(limit(rows, modifiers.get(0))) : rows, columns);
    }

    private Output select(JsonNode node, Map<String, Output> ctes) {
        if (node.has("sample")) {
            throw UnsupportedPlanException.uses("a sample");
        } else if (!node.path("aggregate_handling").asText().equals("STANDARD_HANDLING")) {
            throw unknown("GROUP BY");
        }
        FromClauseReader.From from = fromClauses.from(node.path("from_table"), ctes);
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
        List<RelExpression> terms = new ArrayList<>();
        for (JsonNode term : ExpressionReader.conjuncts(condition)) {
            boolean negated = term.path("type").asText().equals("OPERATOR_NOT");
            Optional<RelNode> join = Optional.empty();
            Optional<RelColumn> tested =
                    ExpressionReader.column(negated ? term.path("children").path(0) : term);
            if (tested.isPresent()) {
                join = PlanRewrites.filterByMark(input, tested.get(), negated);
            }
            if (join.isPresent()) {
                input = join.get();
            } else {
                terms.add(expressions.read(term));
            }
        }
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
            if (ExpressionReader.is(key, "CONSTANT")) {
                throw unknown("GROUP BY");
            } else if (!plain
                    && ExpressionReader.column(key).filter(keys::contains).isPresent()) {
                throw UnsupportedPlanException.uses("one column as two keys of its grouping sets");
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
            if (found.calls().isEmpty()) {
                throw unknown("GROUP BY");
            }
            // Each of the empty sets gives the same row.
            RelNode.Values copies = fromClauses.copies(groupingSets.size());
            return new RelNode.Join(
                    new RelNode.Aggregate(before.over(input), keys, List.of(), found.calls(), found.groupings()),
                    copies,
                    JoinType.INNER,
                    false,
                    List.of(),
                    Optional.empty());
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
        return limit == null ? rows : PlanRewrites.projectAfter(limit(rows, limit));
    }

    private RelNode.Ordering ordering(JsonNode key, Projection projection) {
        JsonNode expression = key.path("expression");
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

    private RelNode.Limit limit(RelNode input, JsonNode modifier) {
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
        Optional<Long> kept = ExpressionReader.count(modifier.path("limit"));
        Optional<Long> skipped = offset.isEmpty() ? Optional.of(0L) : ExpressionReader.count(modifier.path("offset"));
        return new RelNode.Limit(
                input,
                () -> limit.map(rows -> " LIMIT (" + rows + (percentage ? ") %" : ")"))
                                .orElse("")
                        + offset.map(rows -> " OFFSET " + rows).orElse(""),
                percentage || kept.isEmpty() || skipped.isEmpty()
                        ? OptionalLong.empty()
                        : OptionalLong.of(kept.get() + skipped.get()));
    }
}
