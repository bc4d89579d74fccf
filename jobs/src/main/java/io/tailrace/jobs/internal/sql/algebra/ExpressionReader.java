package io.tailrace.jobs.internal.sql.algebra;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.analysis.FunctionVolatility;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.StringJoiner;

/** Reads the expressions of DuckDB's syntax tree, and has DuckDB print them again with the plan's names for the columns. */
final class ExpressionReader {
    /** Their value, or their effect, belongs to one statement or connection. */
    private static final Set<String> CONNECTION_FUNCTIONS = Set.of(
            "current_query",
            "current_query_id",
            "current_connection_id",
            "current_transaction_id",
            "setseed",
            "stats",
            "vector_type");

    private final DuckDbSession session;
    private final FunctionVolatility functions;
    private final ColumnRegistry registry;
    private final List<JsonNode> trees = new ArrayList<>();
    private final List<String> texts = new ArrayList<>();

    ExpressionReader(DuckDbSession session, FunctionVolatility functions, ColumnRegistry registry) {
        this.registry = registry;
        this.session = session;
        this.functions = functions;
    }

    static boolean is(JsonNode node, String expressionClass) {
        return node.path("class").asText().equals(expressionClass);
    }

    static String function(JsonNode node) {
        return node.path("function_name").asText().toLowerCase(Locale.ROOT);
    }

    /** Renames the columns within a tree, in place, from their qualified names to the plan's. */
    static void resolve(JsonNode tree, Map<String, RelColumn> scope) {
        resolve(tree, scope, Set.of());
    }

    private static void resolve(JsonNode tree, Map<String, RelColumn> scope, Set<String> lambdaParameters) {
        if (is(tree, "COLUMN_REF")) {
            StringJoiner name = new StringJoiner(".");
            tree.path("column_names").forEach(part -> name.add(part.asText()));
            RelColumn column = scope.get(name.toString());
            if (column != null) {
                replace(tree, column);
            } else if (!lambdaParameters.contains(name.toString())) {
                throw UnsupportedPlanException.uses("a lateral reference that DuckDB does not turn into a join");
            }
        } else if (is(tree, "SUBQUERY") || is(tree, "STAR") || is(tree, "POSITIONAL_REFERENCE")) {
            throw UnsupportedPlanException.uses("a subquery that DuckDB does not turn into a join");
        } else if (is(tree, "LAMBDA")) {
            Set<String> parameters = new HashSet<>(lambdaParameters);
            parameters.addAll(parametersOf(tree));
            resolve(tree.path("expr"), scope, parameters);
        } else {
            tree.forEach(child -> resolve(child, scope, lambdaParameters));
        }
    }

    static List<String> parametersOf(JsonNode lambda) {
        return lambda.path("lhs").findValues("column_names").stream()
                .map(name -> name.path(0).asText())
                .toList();
    }

    /** Turns an expression into a reference to a column, in place. */
    static void replace(JsonNode expression, RelColumn column) {
        ObjectNode node = ((ObjectNode) expression).retain("alias");
        node.put("class", "COLUMN_REF").put("type", "COLUMN_REF").put("resolved", true);
        node.putArray("column_names").add(column.name());
    }

    /** The column that a resolved expression is, if it is nothing more. */
    static Optional<RelColumn> column(JsonNode node) {
        return node.has("resolved")
                ? Optional.of(new RelColumn(node.path("column_names").path(0).asText()))
                : Optional.empty();
    }

    /** A tree that equals another's if the expressions are the same, wherever they are written. */
    static JsonNode canonical(JsonNode expression) {
        ObjectNode copy = expression.deepCopy();
        copy.remove("alias");
        copy.findParents("query_location").forEach(ExpressionReader::removeLocations);
        return copy;
    }

    private static void removeLocations(JsonNode node) {
        if (node instanceof ObjectNode object) {
            object.remove(List.of("query_location", "query_location_length"));
        }
        node.forEach(ExpressionReader::removeLocations);
    }

    /** The text of a constant, with or without a cast. */
    static Optional<String> constant(JsonNode node) {
        JsonNode value = is(node, "CAST") ? node.path("child") : node;
        return is(value, "CONSTANT")
                ? Optional.of(value.path("literal").path("text").asText())
                : Optional.empty();
    }

    /** The value of a constant that is a whole number, and not negative. */
    static Optional<Long> count(JsonNode expression) {
        return constant(expression).filter(text -> text.matches("\\d{1,17}")).map(Long::valueOf);
    }

    static List<JsonNode> conjuncts(JsonNode condition) {
        List<JsonNode> terms = new ArrayList<>();
        if (condition.path("type").asText().equals("CONJUNCTION_AND")) {
            condition.path("children").forEach(child -> terms.addAll(conjuncts(child)));
        } else if (condition.isObject()) {
            terms.add(condition);
        }
        return terms;
    }

    /** Takes an expression that has been resolved. */
    RelExpression read(JsonNode node) {
        Optional<RelColumn> column = column(node);
        if (column.isPresent()) {
            return RelExpression.of(column.get());
        }
        Set<RelColumn> reads = new LinkedHashSet<>();
        Set<String> calls = new HashSet<>();
        collect(node, reads, calls);
        for (String call : calls) {
            if (CONNECTION_FUNCTIONS.contains(call)) {
                throw UnsupportedPlanException.uses(call + "(), which belongs to one connection");
            }
        }
        int index = trees.size();
        trees.add(canonical(node));
        return new RelExpression(
                () -> text(index),
                reads,
                Optional.empty(),
                is(node, "CAST") && !node.path("try_cast").asBoolean() ? column(node.path("child")) : Optional.empty(),
                calls.stream().anyMatch(functions::isVolatile),
                node.findValue("collation") != null,
                selectivity(node));
    }

    private static void collect(JsonNode node, Set<RelColumn> reads, Set<String> calls) {
        column(node).ifPresent(reads::add);
        if (node.has("function_name")) {
            calls.add(function(node));
        }
        node.forEach(child -> collect(child, reads, calls));
    }

    /** The usual guesses of an optimiser, which knows at most how many values a column has. */
    private double selectivity(JsonNode condition) {
        List<Double> children = new ArrayList<>();
        condition.path("children").forEach(child -> children.add(selectivity(child)));
        return switch (condition.path("type").asText()) {
            case "COMPARE_EQUAL" ->
                constant(condition.path("right")).isPresent() ? shareOfValues(condition.path("left"), 1, 0.1) : 0.1;
            case "COMPARE_NOT_DISTINCT_FROM", "OPERATOR_IS_NULL" -> 0.1;
            case "COMPARE_NOTEQUAL",
                    "COMPARE_DISTINCT_FROM",
                    "COMPARE_NOT_IN",
                    "OPERATOR_IS_NOT_NULL",
                    "OPERATOR_NOT" -> 0.9;
            case "COMPARE_IN" -> shareOfValues(condition.path("children").path(0), children.size() - 1, 0.2);
            case "COMPARE_BETWEEN" -> 0.2;
            case "CONJUNCTION_AND" -> children.stream().reduce(1.0, (one, other) -> one * other);
            case "CONJUNCTION_OR" -> Math.min(1, children.stream().reduce(0.0, Double::sum));
            case "FUNCTION" -> function(condition).startsWith("!") ? 0.9 : 0.2;
            default -> 0.4;
        };
    }

    /**
     * The fraction of the rows that have one of so many values. A count of the column's values only raises the usual guess,
     * since the values that a query asks for are mostly the frequent ones, or those that most rows of another table refer to.
     */
    private double shareOfValues(JsonNode operand, int values, double usual) {
        OptionalLong all = column(operand).map(registry::storedValues).orElse(OptionalLong.empty());
        return Math.max(usual, Math.min(1, values / (double) all.orElse(Long.MAX_VALUE)));
    }

    /** One call prints all the expressions that have been read so far. */
    private String text(int index) {
        if (index >= texts.size()) {
            String selects = trees.subList(texts.size(), trees.size()).stream()
                    .map(tree -> "{\"error\":false,\"statements\":[{\"node\":{\"type\":\"SELECT_NODE\",\"cte_map\":{},"
                            + "\"from_table\":{\"type\":\"EMPTY\"},\"aggregate_handling\":\"STANDARD_HANDLING\","
                            + "\"select_list\":[" + SyntaxTree.write(tree) + "]}}]}")
                    .collect(joining("\n"));
            session.texts("SELECT system.json_deserialize_sql(unnest(system.string_split(" + SqlText.literal(selects)
                            + ", '\n')))")
                    .forEach(row -> texts.add(row.get(0).substring("SELECT ".length())));
        }
        return texts.get(index);
    }
}
