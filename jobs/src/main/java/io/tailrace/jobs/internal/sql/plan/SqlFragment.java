package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.internal.sql.script.SqlStatement;
import java.util.List;
import java.util.Map;

/**
 * A query that workers run: a stage's, or the one that produces the job's result.
 *
 * @param name the stage's name, or one that no stage has
 * @param statement its statement in the job file
 * @param select its text
 * @param definitions the views, macros, types and stages that it may use, in the file's order
 * @param singleNode whether worker 0 runs it alone, on all the rows. Otherwise each worker runs it on its own.
 * @param scans for each table and stage that it reads, 1 if it is sure to scan that at most once, and otherwise 2
 * @param buildsBefore for each of those, the others that DuckDB is expected to read to their end first
 */
public record SqlFragment(
        String name,
        SqlStatement statement,
        String select,
        List<SqlStatement> definitions,
        boolean singleNode,
        Map<String, Integer> scans,
        Map<String, List<String>> buildsBefore) {

    public boolean runsOn(int rank) {
        return rank == 0 || !singleNode;
    }

    public TableCatalog.Extent extent() {
        return singleNode ? TableCatalog.Extent.WHOLE : TableCatalog.Extent.SHARE;
    }
}
