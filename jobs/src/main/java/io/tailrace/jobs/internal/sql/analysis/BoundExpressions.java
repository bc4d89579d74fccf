package io.tailrace.jobs.internal.sql.analysis;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;

/** Reads the expressions of a bound plan, in which DuckDB has spelt out every macro, cast and collation. */
final class BoundExpressions {
    private BoundExpressions() {}

    /** The input column whose value the expression has, in every row and under every comparison. */
    static OptionalInt column(JsonNode expression) {
        if (isCollated(expression.path("return_type"))) {
            return OptionalInt.empty();
        }
        if (expression.path("expression_class").asText().equals("BOUND_REF")) {
            return OptionalInt.of(expression.required("index").asInt());
        }
        JsonNode child = expression.path("children").path(0);
        boolean widens = expression.path("type").asText().equals("OPERATOR_CAST")
                && !expression.path("function_data").path("try_cast").asBoolean(true)
                && keepsValue(child.path("return_type"), expression.path("return_type"));
        return widens ? column(child) : OptionalInt.empty();
    }

    /** For each expression of a list that is a {@link #column}, that column. */
    static Map<Integer, Integer> copies(JsonNode expressions) {
        Map<Integer, Integer> copies = new HashMap<>();
        for (int i = 0; i < expressions.size(); i++) {
            OptionalInt column = column(expressions.get(i));
            if (column.isPresent()) {
                copies.put(i, column.getAsInt());
            }
        }
        return copies;
    }

    static Set<Integer> columns(JsonNode expressions) {
        return new TreeSet<>(copies(expressions).values());
    }

    /** The input columns that are used within this part of a plan. */
    static Set<Integer> references(JsonNode tree) {
        Set<Integer> columns = new HashSet<>();
        Deque<JsonNode> unvisited = new ArrayDeque<>(List.of(tree));
        while (!unvisited.isEmpty()) {
            JsonNode node = unvisited.pop();
            if (node.path("expression_class").asText().equals("BOUND_REF")) {
                columns.add(node.required("index").asInt());
            }
            // A lambda's body is in the function's data, and its references are to the lambda's own arguments.
            if (node.isArray()) {
                node.forEach(unvisited::push);
            }
            node.properties().stream()
                    .filter(property -> !property.getKey().equals("function_data"))
                    .forEach(property -> unvisited.push(property.getValue()));
        }
        return columns;
    }

    /** A cast that would overflow is an error, so only lost digits can change a value. */
    private static boolean keepsValue(JsonNode from, JsonNode to) {
        String source = from.path("id").asText();
        String target = to.path("id").asText();
        return (isExact(source) && isExact(target) && scale(from) <= scale(to))
                || (source.equals("FLOAT") && target.equals("DOUBLE"));
    }

    private static boolean isExact(String type) {
        return type.matches("U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|DECIMAL");
    }

    private static int scale(JsonNode type) {
        return type.path("type_info").path("scale").asInt();
    }

    /** Whether any type within this part of a plan has a collation. */
    static boolean isCollated(JsonNode tree) {
        return tree.findValues("collation").stream()
                .anyMatch(collation -> !collation.asText().isEmpty());
    }

    /** The name of the function that an expression or a table function calls. */
    static String function(JsonNode call) {
        JsonNode path = call.path("qname").path("path");
        return path.path(path.size() - 1).asText();
    }

    /** Adds the functions that are called within this part of a plan. */
    static void collectFunctions(JsonNode tree, Set<String> functions) {
        if (tree.has("expression_class") && tree.has("qname")) {
            functions.add(function(tree));
        }
        tree.forEach(part -> collectFunctions(part, functions));
    }
}
