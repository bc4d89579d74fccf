package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.script.ExchangeClause.Routing;
import io.tailrace.spec.SortKey;
import java.util.List;
import java.util.Map;

/**
 * The job with stages that the planner wrote for a plain one. Worker 0 sends it to the others as JSON.
 *
 * @param text in the syntax of a job file
 * @param stages what that syntax does not say of each stage, by name
 * @param tables the tables that the text reads, by the names that it gives them
 * @param notes sentences for the summary
 * @param hasLargeRangeJoin whether a join with no equality has too many rows on each side for a nested loop
 */
public record GeneratedJob(
        String text,
        Map<String, StageNote> stages,
        Map<String, TableRead> tables,
        Result result,
        List<String> notes,
        boolean hasLargeRangeJoin) {

    /** A table of which every worker reads the whole, or else its share. */
    public record TableRead(String table, boolean whole) {}

    /**
     * What the planner knows of a stage.
     *
     * @param reason why its rows go through an exchange
     * @param hotKeys see {@link ExchangeClause}
     * @param measuredJoin for a broadcast that is given up if it exceeds {@code maxBytes}, the number of its join
     */
    public record StageNote(
            String reason, long estimatedRows, Routing routing, String hotKeys, int measuredJoin, long maxBytes) {
        public static final int UNMEASURED = -1;

        public StageNote routed(Routing other, String keys) {
            return new StageNote(reason, estimatedRows, other, keys, measuredJoin, maxBytes);
        }

        public StageNote measured(int join, long bytes) {
            return new StageNote(reason, estimatedRows, routing, hotKeys, join, bytes);
        }
    }

    /**
     * The closing SELECT.
     *
     * @param columns those of the user's query in one DuckDB
     * @param orderedColumns the indexes of the columns in that query's ORDER BY
     * @param onEveryWorker whether each worker has a part of the rows, which follow one another by rank
     * @param rangeKeys the order that those rows are yet to be put in, by columns that follow the user's
     */
    public record Result(
            List<SqlColumn> columns, List<Integer> orderedColumns, boolean onEveryWorker, List<SortKey> rangeKeys) {}
}
