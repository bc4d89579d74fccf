package io.tailrace.jobs.internal.sql.analysis;

import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Which of DuckDB's functions may give another result when they are called again, as its catalogue says. */
public final class FunctionVolatility {
    /** Aggregates known not to depend on the order of their rows, but for rounding. Any other is taken to. */
    private static final Set<String> ORDER_FREE = Set.of(
            ("count count_star count_if countif sum sum_no_overflow fsum kahan_sum avg mean favg product min max "
                            + "bool_and bool_or bit_and bit_or bit_xor median quantile quantile_cont quantile_disc mad "
                            + "stddev stddev_pop stddev_samp variance var_pop var_samp corr covar_pop covar_samp "
                            + "histogram approx_count_distinct")
                    .split(" ", -1));

    private static final Set<String> PURE_TABLE_FUNCTIONS =
            Set.of("range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree");

    private static @Nullable FunctionVolatility builtIn;

    private final Map<String, String> stability = new HashMap<>();
    private final Set<String> aggregates = new HashSet<>();

    private FunctionVolatility() {}

    /** Reads the catalogue, which is slow, on the first call only. A job cannot add a function that is not a macro. */
    public static synchronized FunctionVolatility builtIn(DuckDbSession session) {
        if (builtIn == null) {
            FunctionVolatility functions = new FunctionVolatility();
            for (List<String> row :
                    session.texts("SELECT function_name, stability, function_type FROM duckdb_functions() "
                            + "WHERE stability <> 'CONSISTENT' OR function_type = 'aggregate'")) {
                functions.stability.put(row.get(0), row.get(1));
                if (row.get(2).equals("aggregate")) {
                    functions.aggregates.add(row.get(0));
                }
            }
            builtIn = functions;
        }
        return builtIn;
    }

    /** Whether each call may give another result. {@code error} is listed as volatile only to keep it in place. */
    public boolean isVolatile(String function) {
        return "VOLATILE".equals(stability.get(function)) && !function.equals("error");
    }

    /** Whether one DuckDB would give one result for the whole query, where each stage and worker gives its own. */
    boolean isPerQuery(String function) {
        return "CONSISTENT_WITHIN_QUERY".equals(stability.get(function));
    }

    public boolean isAggregate(String function) {
        return aggregates.contains(function);
    }

    /** Whether the table function's rows follow from its arguments alone. */
    public static boolean isPureTableFunction(String function) {
        return PURE_TABLE_FUNCTIONS.contains(function);
    }

    public static boolean isOrderFree(String aggregate) {
        return ORDER_FREE.contains(aggregate);
    }
}
