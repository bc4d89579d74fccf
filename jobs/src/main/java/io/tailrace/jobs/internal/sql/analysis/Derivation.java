package io.tailrace.jobs.internal.sql.analysis;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * How an operator computes one output column from its input columns.
 *
 * @param function the outermost function or aggregate, or an empty string
 * @param distinct whether that is an aggregate of distinct values
 * @param plainArguments the input columns that are its arguments as they stand
 * @param reads the input columns that the expression uses
 * @param selects present if the value is always null or the unchanged value of one of these input columns
 */
record Derivation(
        String function,
        boolean distinct,
        Set<Integer> plainArguments,
        Set<Integer> reads,
        Optional<Set<Integer>> selects) {
    /** Stands for the function of any aggregate that yields its state, and not its value. */
    static final String EXPORTED_STATE = "EXPORT_STATE";

    /** A value that no input column determines. */
    static final Derivation NONE = new Derivation("", false, Set.of(), Set.of(), Optional.empty());

    /** Functions that return a value of their first argument. */
    private static final Pattern SELECTS_FIRST = Pattern.compile(
            "min|max|first|last|any_value|arbitrary|mode|quantile_disc|(arg_?(min|max)(_null)?)|(min|max)_by"
                    + "|WINDOW_(FIRST|LAST|NTH)_VALUE");

    static Derivation copyOf(int column) {
        return new Derivation("", false, Set.of(), Set.of(column), Optional.of(Set.of(column)));
    }

    static Derivation of(JsonNode expression) {
        // A window's keys choose its rows, and are no part of its value.
        boolean isWindow = expression.path("expression_class").asText().equals("BOUND_WINDOW");
        boolean isState = expression.path("return_type").toString().contains("AGGREGATE_STATE");
        return new Derivation(
                isState ? EXPORTED_STATE : BoundExpressions.function(expression),
                expression.path("aggregate_type").asText().equals("DISTINCT"),
                BoundExpressions.columns(expression.path("children")),
                BoundExpressions.references(isWindow ? expression.path("children") : expression),
                selects(expression));
    }

    /** The derivations of a list of expressions, which are the output columns from {@code first} on. */
    static Map<Integer, Derivation> ofAll(JsonNode expressions, int first) {
        Map<Integer, Derivation> derivations = new TreeMap<>();
        expressions.forEach(expression -> derivations.put(first + derivations.size(), of(expression)));
        return derivations;
    }

    private static Optional<Set<Integer>> selects(JsonNode expression) {
        String type = expression.path("type").asText();
        String function = BoundExpressions.function(expression);
        JsonNode children = expression.path("children");
        List<JsonNode> candidates = new ArrayList<>();
        if (type.equals("BOUND_REF")) {
            return Optional.of(Set.of(expression.required("index").asInt()));
        } else if (hasNoValue(expression)) {
            return Optional.of(Set.of());
        } else if (type.equals("CASE_EXPR")) {
            expression.path("case_checks").forEach(check -> candidates.add(check.path("then_expr")));
            candidates.add(expression.path("else_expr"));
        } else if (type.equals("OPERATOR_COALESCE") || function.equals("least") || function.equals("greatest")) {
            children.forEach(candidates::add);
        } else if (type.equals("WINDOW_LAG") || type.equals("WINDOW_LEAD")) {
            candidates.addAll(List.of(children.path(0), children.path(2)));
        } else if (SELECTS_FIRST.matcher(function).matches()
                || SELECTS_FIRST.matcher(type).matches()) {
            candidates.add(children.path(0));
        } else {
            return Optional.empty();
        }
        Set<Integer> columns = new HashSet<>();
        for (JsonNode candidate : candidates) {
            Optional<Set<Integer>> selected = selects(candidate);
            if (selected.isEmpty()
                    || !(selected.get().isEmpty()
                            || candidate.path("return_type").equals(expression.path("return_type")))) {
                return Optional.empty();
            }
            columns.addAll(selected.get());
        }
        return Optional.of(columns);
    }

    /** A null, or the error that a scalar subquery raises for a second row. */
    private static boolean hasNoValue(JsonNode expression) {
        return expression.path("type").asText().equals("OPERATOR_CAST")
                ? hasNoValue(expression.path("children").path(0))
                : expression.path("value").path("is_null").asBoolean()
                        || BoundExpressions.function(expression).equals("error");
    }
}
