package io.tailrace.jobs.internal.sql.distribute;

import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.algebra.ColumnRegistry;
import io.tailrace.jobs.internal.sql.algebra.RelColumn;
import io.tailrace.jobs.internal.sql.algebra.RelNode;
import java.util.Optional;
import java.util.Set;

/**
 * An aggregate that each worker computes over its own rows, and whose pieces are then combined. Only the functions listed
 * here are split, and the generated queries of the tests cover each.
 *
 * @param partial the SQL for a worker's piece
 * @param combined the SQL for the aggregate's value, over the column of pieces
 */
record TwoPhaseCall(RelColumn output, RelColumn piece, String partial, String combined) {
    private static final Set<String> COMBINE_THEMSELVES =
            Set.of("sum", "min", "max", "bool_and", "bool_or", "bit_and", "bit_or", "bit_xor", "any_value");
    private static final Set<String> VARIANCES =
            Set.of("stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop");

    /** A DISTINCT call is right only if no value of a group is on two workers. */
    static Optional<TwoPhaseCall> of(RelNode.AggregateCall call, ColumnRegistry registry) {
        String function = call.function();
        if (call.isOrdered() || call.arguments().size() > 1 || (call.isDistinct() && !function.matches("count|sum"))) {
            return Optional.empty();
        }
        RelColumn piece = registry.define("partial_" + call.output().name(), call.call());
        String whole = call.call().toString();
        if (function.matches("count(_star)?")) {
            return Optional.of(new TwoPhaseCall(call.output(), piece, whole, "CAST(sum(" + piece + ") AS BIGINT)"));
        } else if (COMBINE_THEMSELVES.contains(function)) {
            return Optional.of(new TwoPhaseCall(call.output(), piece, whole, function + "(" + piece + ")"));
        } else if (!function.equals("avg") && !VARIANCES.contains(function)) {
            return Optional.empty();
        }
        // DuckDB's own state gives the last digit of an exact average, which a division in SQL might not.
        String type = registry.typeOf(call.arguments().get(0));
        return stateFields(function, type)
                .map(fields -> new TwoPhaseCall(
                        call.output(),
                        piece,
                        "CAST(" + whole + " EXPORT_STATE AS STRUCT(count UBIGINT, " + fields + "))",
                        "finalize(combine_aggr(to_aggregate_state(" + piece + ", " + SqlText.literal(function) + ", ["
                                + SqlText.literal(type) + "])))"));
    }

    private static Optional<String> stateFields(String function, String argumentType) {
        if (argumentType.equals("DOUBLE")) {
            return Optional.of(function.equals("avg") ? "value DOUBLE" : "mean DOUBLE, dsquared DOUBLE");
        }
        return Optional.of("value HUGEINT")
                .filter(exact -> function.equals("avg")
                        && argumentType.matches("SMALLINT|INTEGER|BIGINT|HUGEINT|DECIMAL\\(\\d+,\\d+\\)"));
    }
}
