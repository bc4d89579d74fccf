package io.tailrace.jobs.internal.sql.algebra;

import io.tailrace.jobs.internal.duckdb.DuckDb;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import java.util.List;

/**
 * A query as DuckDB has optimised it: joins are ordered, filters pushed down, subqueries turned into joins, and views and
 * macros expanded.
 *
 * @param names the name of each column of the result
 * @param registry valid while the session that made the plan is open
 */
public record OptimizedPlan(RelNode.Output output, List<String> names, ColumnRegistry registry) {
    /** They write facts about the data into the plan, or forms that only make sense within one process. */
    private static final List<String> DISABLED_OPTIMIZERS = List.of(
            "statistics_propagation",
            "compressed_materialization",
            "late_materialization",
            "join_filter_pushdown",
            "common_subplan",
            "row_group_pruner",
            "top_n_window_elimination",
            "window_self_join",
            "partial_aggregate_pushdown",
            "in_clause",
            "grouping_sets",
            "distinct_aggregate_rewrite");

    /**
     * Plans a query in a session where each table is a {@link StandInTable}, numbered by its place in the list.
     *
     * @throws UnsupportedPlanException if the plan has anything that is not known here
     */
    public static OptimizedPlan of(DuckDb duckDb, DuckDbSession session, String select, List<RelNode.Table> tables) {
        duckDb.disableOptimizers(DISABLED_OPTIMIZERS);
        duckDb.set("delim_join_as_cte", true);
        String exported = session.texts("EXPLAIN (SQL) " + select).get(0).get(1);
        return new OptimizedPlanReader(session, tables).read(SyntaxTree.parse(session, exported));
    }

    /** Whether the query is a LIMIT that some first rows of one table satisfy, whatever their values. */
    public boolean readsFirstRowsOnly(long maxRows) {
        boolean limited = false;
        RelNode node = output.node();
        for (;
                node instanceof RelNode.Project || node instanceof RelNode.Limit;
                node = node.inputs().get(0)) {
            limited |= node instanceof RelNode.Limit limit && limit.rowsNeeded().orElse(Long.MAX_VALUE) < maxRows;
        }
        return limited && node instanceof RelNode.Scan;
    }

    /** The indexes of the result's columns that lead its closing ORDER BY. */
    public List<Integer> orderedColumns() {
        RelNode node = output.node();
        while (node instanceof RelNode.Project || node instanceof RelNode.Filter || node instanceof RelNode.Limit) {
            node = node.inputs().get(0);
        }
        return !(node instanceof RelNode.Sort sort)
                ? List.of()
                : sort.order().stream()
                        .map(key -> key.value()
                                .column()
                                .map(output.columns()::indexOf)
                                .orElse(-1))
                        .takeWhile(index -> index >= 0)
                        .toList();
    }
}
