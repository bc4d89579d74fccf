package io.tailrace.jobs.internal.sql.analysis;

import com.fasterxml.jackson.databind.JsonNode;
import io.tailrace.jobs.internal.sql.analysis.LogicalOperator.Correlation;
import io.tailrace.jobs.internal.sql.analysis.LogicalOperator.Equality;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** Turns DuckDB's plan into {@link LogicalOperator}s. Whatever it does not know, it refuses. */
final class BoundPlanReader {
    private static final String UNNAMED = "...";
    private static final String SECOND_ROW_ERROR = "More than one row returned by a subquery";

    private final FunctionVolatility functions;
    private final Map<Integer, LogicalOperator> ctes = new HashMap<>();
    private final Deque<LogicalOperator.Correlated> correlated = new ArrayDeque<>();
    private int correlatedJoins;

    BoundPlanReader(FunctionVolatility functions) {
        this.functions = functions;
    }

    LogicalOperator read(JsonNode node) {
        String type = node.required("type").asText().replace("LOGICAL_", "");
        return switch (type) {
            case "GET" -> get(node);
            case "DUMMY_SCAN" -> new LogicalOperator.Constant(unnamed(1), false);
            case "EMPTY_RESULT" ->
                new LogicalOperator.Constant(unnamed(node.path("bindings").size()), true);
            case "EXPRESSION_GET" ->
                new LogicalOperator.RowWise(
                        input(node, 0), unnamed(node.path("expr_types").size()), Map.of(), Map.of());
            case "DELIM_GET" -> correlated.element();
            case "PROJECTION" -> projection(node);
            case "FILTER" ->
                select(
                        new LogicalOperator.Filter(
                                input(node, 0), BoundExpressions.references(node.path("expressions"))),
                        node.path("projection_map"));
            case "ORDER_BY" -> select(input(node, 0), node.path("projections"));
            case "UNNEST" -> append(input(node, 0), node.path("expressions"));
            case "AGGREGATE_AND_GROUP_BY" -> aggregate(node, true);
            case "DISTINCT" -> distinct(node);
            case "WINDOW" -> window(node);
            case "LIMIT" -> limit(node, new LogicalOperator.Nondeterministic(input(node, 0), "LIMIT"));
            case "SAMPLE" -> sample(node);
            case "UNION" -> union(node);
            case "INTERSECT", "EXCEPT" -> intersection(node, JoinKind.valueOf(type));
            case "CROSS_PRODUCT", "COMPARISON_JOIN", "ANY_JOIN", "DELIM_JOIN", "ASOF_JOIN" -> join(node, type);
            case "MATERIALIZED_CTE" -> {
                ctes.put(node.required("table_index").asInt(), input(node, 0));
                yield input(node, 1);
            }
            case "CTE_REF" ->
                Optional.ofNullable(ctes.get(node.required("cte_index").asInt()))
                        .orElseThrow(() -> UnsoundPlanException.cannotAnalyse("a CTE before its definition"));
            default ->
                throw UnsoundPlanException.cannotAnalyse(
                        "a " + type.toLowerCase(Locale.ROOT).replace('_', ' '));
        };
    }

    private LogicalOperator input(JsonNode node, int index) {
        return markVolatile(node, read(node.required("children").required(index)));
    }

    /** Marks rows for which the node calls a volatile function. */
    private LogicalOperator markVolatile(JsonNode node, LogicalOperator rows) {
        Set<String> called = new TreeSet<>();
        node.properties().stream()
                .filter(property -> !property.getKey().equals("children"))
                .forEach(property -> BoundExpressions.collectFunctions(property.getValue(), called));
        return called.stream()
                .filter(functions::isVolatile)
                .findFirst()
                .<LogicalOperator>map(function -> new LogicalOperator.Nondeterministic(rows, function + "()"))
                .orElse(rows);
    }

    private LogicalOperator get(JsonNode node) {
        List<String> names = new ArrayList<>();
        // count(*) reads the row id, whose index is past the last column.
        node.path("column_indexes")
                .forEach(column -> names.add(node.path("names")
                        .path(column.required("index").asInt())
                        .asText(UNNAMED)));
        String function = BoundExpressions.function(node);
        Optional<String> relation = BoundPlan.relation(node);
        if (relation.isEmpty() && !FunctionVolatility.isPureTableFunction(function)) {
            throw UnsoundPlanException.cannotAnalyse("the table function " + function);
        }
        if (node.path("children").isEmpty()) {
            LogicalOperator rows = relation.isPresent()
                    ? new LogicalOperator.Scan(relation.get(), names)
                    : new LogicalOperator.Constant(names, false);
            return select(markVolatile(node, rows), node.path("projection_ids"));
        }
        LogicalOperator arguments = input(node, 0);
        Derivation generated = new Derivation(
                function, false, Set.of(), identity(arguments.width()).keySet(), Optional.empty());
        Map<Integer, Derivation> computed = new HashMap<>();
        names.forEach(name -> computed.put(computed.size(), generated));
        Map<Integer, Integer> copies = new HashMap<>();
        for (JsonNode passed : node.path("projected_input")) {
            copies.put(names.size(), passed.asInt());
            names.add(arguments.names().get(passed.asInt()));
        }
        return new LogicalOperator.RowWise(arguments, names, copies, computed);
    }

    private LogicalOperator projection(JsonNode node) {
        JsonNode child = node.required("children").required(0);
        JsonNode expressions = node.path("expressions");
        // A scalar subquery takes its first row, but fails if there is a second.
        boolean scalar = child.path("type").asText().equals("LOGICAL_AGGREGATE_AND_GROUP_BY")
                && expressions.findParents("is_null").stream()
                        .anyMatch(constant -> constant.path("value").asText().contains(SECOND_ROW_ERROR));
        LogicalOperator input = scalar ? aggregate(child, false) : input(node, 0);
        Map<Integer, Integer> copies = BoundExpressions.copies(expressions);
        Map<Integer, Derivation> computed = Derivation.ofAll(expressions, 0);
        List<String> names = new ArrayList<>();
        for (JsonNode expression : expressions) {
            // The arguments of a lateral table function name their columns by table.
            JsonNode binding = expression.path("binding");
            if (input instanceof LogicalOperator.Correlated
                    && binding.path("table_index").equals(child.path("table_index"))) {
                copies.put(names.size(), binding.required("column_index").asInt());
                computed.remove(names.size());
            }
            Integer copied = copies.get(names.size());
            String alias = expression.path("alias").asText("");
            boolean named = alias.matches("[\\p{L}_]\\w*");
            names.add(named ? alias : copied == null ? UNNAMED : input.names().get(copied));
        }
        return new LogicalOperator.RowWise(input, names, copies, computed);
    }

    private LogicalOperator aggregate(JsonNode node, boolean orderMayMatter) {
        JsonNode groups = node.path("groups");
        List<String> aggregates = new ArrayList<>();
        node.path("expressions").forEach(call -> aggregates.add(BoundExpressions.function(call)));
        JsonNode child = node.required("children").required(0);
        // EXISTS counts the rows of a LIMIT 1, which does not depend on which row that is.
        boolean countsLimit = groups.isEmpty()
                && child.path("type").asText().equals("LOGICAL_LIMIT")
                && aggregates.equals(List.of("count_star"))
                && !node.path("expressions").path(0).hasNonNull("filter");
        LogicalOperator input = countsLimit ? limit(child, input(child, 0)) : input(node, 0);
        for (String aggregate : aggregates) {
            if (orderMayMatter && !FunctionVolatility.isOrderFree(aggregate)) {
                input = new LogicalOperator.Nondeterministic(input, aggregate + "()");
            }
        }
        Map<Integer, Integer> copies = BoundExpressions.copies(groups);
        for (JsonNode set : node.path("grouping_sets")) {
            Set<Integer> members = new HashSet<>();
            set.forEach(member -> members.add(member.asInt()));
            copies.keySet().retainAll(members);
        }
        List<String> names = unnamed(groups.size()
                + aggregates.size()
                + node.path("grouping_functions").size());
        List<String> inputNames = input.names();
        copies.forEach((column, source) -> names.set(column, inputNames.get(source)));
        return new LogicalOperator.Group(
                input,
                "aggregates",
                new TreeSet<>(copies.values()),
                names,
                copies,
                List.copyOf(Derivation.ofAll(groups, 0).values()),
                List.copyOf(Derivation.ofAll(node.path("expressions"), 0).values()));
    }

    private LogicalOperator distinct(JsonNode node) {
        LogicalOperator input = input(node, 0);
        Set<Integer> keys = BoundExpressions.columns(node.path("distinct_targets"));
        if (keys.size() < input.width()) {
            input = new LogicalOperator.Nondeterministic(input, "DISTINCT ON");
        }
        return new LogicalOperator.Group(
                input,
                "removes duplicates from",
                keys,
                input.names(),
                identity(input.width()),
                IntStream.range(0, input.width()).mapToObj(Derivation::copyOf).toList(),
                List.of());
    }

    private LogicalOperator window(JsonNode node) {
        LogicalOperator rows = input(node, 0);
        for (JsonNode window : node.path("expressions")) {
            String type = window.path("type").asText();
            boolean byPeers =
                    !(window.path("start").asText() + window.path("end").asText()).contains("ROWS")
                            && window.path("arg_orders").isEmpty();
            boolean orderFree = type.matches("WINDOW_(RANK|RANK_DENSE|PERCENT_RANK|CUME_DIST)")
                    || (type.equals("WINDOW_AGGREGATE")
                            && byPeers
                            && FunctionVolatility.isOrderFree(BoundExpressions.function(window)));
            rows = new LogicalOperator.Window(
                    orderFree
                            ? rows
                            : new LogicalOperator.Nondeterministic(rows, "a window that depends on the order of ties"),
                    "has a window over",
                    BoundExpressions.columns(window.path("partitions")));
        }
        return append(rows, node.path("expressions"));
    }

    private static LogicalOperator limit(JsonNode node, LogicalOperator input) {
        JsonNode offset = node.required("offset_val");
        boolean skips = offset.hasNonNull("expression")
                || offset.path("constant_integer").asLong() > 0;
        JsonNode orders = node.required("children").required(0).path("orders");
        return new LogicalOperator.Limit(input, "limits", skips, BoundExpressions.references(orders));
    }

    private LogicalOperator sample(JsonNode node) {
        JsonNode options = node.required("sample_options");
        LogicalOperator input = new LogicalOperator.Nondeterministic(input(node, 0), "a sample");
        boolean rowByRow = options.path("is_percentage").asBoolean()
                && !options.path("repeatable").asBoolean()
                && options.path("seed").asLong() < 0
                && !options.path("method").asText().equalsIgnoreCase("reservoir");
        return rowByRow ? input : new LogicalOperator.Limit(input, "samples", false, Set.of());
    }

    private LogicalOperator union(JsonNode node) {
        if (!node.path("setop_all").asBoolean()) {
            throw UnsoundPlanException.cannotAnalyse("an unknown kind of UNION");
        }
        return new LogicalOperator.Union(
                IntStream.range(0, node.path("children").size())
                        .mapToObj(i -> input(node, i))
                        .toList());
    }

    private LogicalOperator intersection(JsonNode node, JoinKind kind) {
        if (BoundExpressions.isCollated(node) || node.path("children").size() != 2) {
            throw UnsoundPlanException.cannotAnalyse(kind.phrase() + " with a collation");
        }
        LogicalOperator left = input(node, 0);
        Set<Integer> all = identity(left.width()).keySet();
        // Without ALL, DuckDB removes the duplicates in a separate operator.
        if (node.path("setop_all").asBoolean()) {
            left = new LogicalOperator.Window(left, "has " + kind.phrase() + " ALL of", new TreeSet<>(all));
        }
        List<Equality> equalities =
                all.stream().map(i -> new Equality(i, i, true)).toList();
        return new LogicalOperator.Join(left, input(node, 1), kind, equalities, all, Optional.empty(), left.names());
    }

    private LogicalOperator join(JsonNode node, String type) {
        if (type.matches("(COMPARISON|ANY)_JOIN")
                && node.path("join_type").asText().startsWith("RIGHT_")) {
            return rightSemiJoin(node);
        }
        JoinKind kind = joinKind(node, type);
        LogicalOperator left = input(node, 0);
        Optional<Correlation> correlation = Optional.empty();
        if (type.equals("DELIM_JOIN")) {
            JsonNode used = node.path("duplicate_eliminated_columns");
            Map<Integer, Integer> copies = BoundExpressions.copies(used);
            correlation = Optional.of(new Correlation(++correlatedJoins, used.size(), copies));
            List<String> names = unnamed(used.size());
            copies.forEach((column, source) -> names.set(column, left.names().get(source)));
            correlated.push(new LogicalOperator.Correlated(correlatedJoins, names));
        }
        LogicalOperator right = input(node, 1);
        correlation.ifPresent(ended -> correlated.pop());

        List<Equality> equalities = equalities(node);
        Set<Integer> reads = conditionColumns(node, left.width());
        List<String> names = new ArrayList<>(left.names());
        List<Integer> kept = kept(left.width(), node.path("left_projection_map"));
        if (kind.outputsRightColumns()) {
            names.addAll(right.names());
            kept(right.width(), node.path("right_projection_map")).forEach(i -> kept.add(left.width() + i));
        } else if (kind == JoinKind.MARK) {
            names.add(UNNAMED);
            kept.add(left.width());
        }
        return select(new LogicalOperator.Join(left, right, kind, equalities, reads, correlation, names), kept);
    }

    /** A semi or anti join that outputs its right side is the usual one with its sides exchanged. */
    private LogicalOperator rightSemiJoin(JsonNode node) {
        LogicalOperator tested = input(node, 0);
        LogicalOperator kept = input(node, 1);
        Set<Integer> reads = new HashSet<>();
        conditionColumns(node, tested.width())
                .forEach(
                        column -> reads.add(column < tested.width() ? kept.width() + column : column - tested.width()));
        List<Equality> equalities =
                equalities(node).stream().map(Equality::commuted).toList();
        JoinKind kind = JoinKind.valueOf(node.path("join_type").asText().substring("RIGHT_".length()));
        return select(
                new LogicalOperator.Join(kept, tested, kind, equalities, reads, Optional.empty(), kept.names()),
                node.path("right_projection_map"));
    }

    private static List<Equality> equalities(JsonNode join) {
        List<Equality> equalities = new ArrayList<>();
        for (JsonNode condition : join.path("conditions")) {
            String comparison = condition.path("comparison").asText();
            OptionalInt left = BoundExpressions.column(condition.path("left"));
            OptionalInt right = BoundExpressions.column(condition.path("right"));
            boolean nullsMatch = comparison.equals("COMPARE_NOT_DISTINCT_FROM");
            if ((nullsMatch || comparison.equals("COMPARE_EQUAL")) && left.isPresent() && right.isPresent()) {
                equalities.add(new Equality(left.getAsInt(), right.getAsInt(), nullsMatch));
            }
        }
        return equalities;
    }

    /** The columns in a join's conditions, with the right side's counted after the left side's. */
    private static Set<Integer> conditionColumns(JsonNode join, int leftWidth) {
        Set<Integer> reads = BoundExpressions.references(join.path("condition"));
        for (JsonNode condition : join.path("conditions")) {
            reads.addAll(BoundExpressions.references(condition.path("left")));
            BoundExpressions.references(condition.path("right")).forEach(column -> reads.add(leftWidth + column));
        }
        return reads;
    }

    private static JoinKind joinKind(JsonNode node, String type) {
        String kind = node.path("join_type").asText("INNER");
        if (!kind.matches("INNER|LEFT|RIGHT|FULL|SEMI|ANTI|MARK|SINGLE")
                || node.path("delim_flipped").asBoolean()) {
            throw UnsoundPlanException.cannotAnalyse("an unknown kind of join");
        }
        if (type.equals("ASOF_JOIN") && kind.matches("INNER|RIGHT")) {
            // Only the nearest match counts, so each left row must see them all.
            return kind.equals("INNER") ? JoinKind.ASOF : JoinKind.FULL;
        }
        return JoinKind.valueOf(kind);
    }

    /** The columns that a projection map lists. An empty one keeps them all. */
    private static List<Integer> kept(int width, JsonNode map) {
        List<Integer> columns = new ArrayList<>();
        if (map.isEmpty()) {
            IntStream.range(0, width).forEach(columns::add);
        }
        map.forEach(column -> columns.add(column.asInt()));
        return columns;
    }

    private static LogicalOperator select(LogicalOperator input, JsonNode map) {
        return select(input, kept(input.width(), map));
    }

    private static LogicalOperator select(LogicalOperator input, List<Integer> columns) {
        Map<Integer, Integer> copies = new HashMap<>();
        columns.forEach(column -> copies.put(copies.size(), column));
        return new LogicalOperator.RowWise(
                input, columns.stream().map(input.names()::get).toList(), copies, Map.of());
    }

    private static LogicalOperator append(LogicalOperator input, JsonNode expressions) {
        List<String> names = new ArrayList<>(input.names());
        names.addAll(unnamed(expressions.size()));
        return new LogicalOperator.RowWise(
                input, names, identity(input.width()), Derivation.ofAll(expressions, input.width()));
    }

    private static Map<Integer, Integer> identity(int width) {
        Map<Integer, Integer> copies = new HashMap<>();
        IntStream.range(0, width).forEach(i -> copies.put(i, i));
        return copies;
    }

    private static List<String> unnamed(int count) {
        return new ArrayList<>(Collections.nCopies(count, UNNAMED));
    }
}
