package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import java.util.List;

/**
 * One exchange, which takes a stage's rows to some of its readers.
 *
 * @param toAll whether every worker receives. Otherwise worker 0 gets all the rows.
 */
public record StageExchange(String name, Stage stage, boolean toAll, List<SqlFragment> readers) {
    public boolean reaches(int rank) {
        return toAll || rank == 0;
    }

    /** Whether a receiver gets every row, so that it can have them in the stage's order. */
    public boolean isWhole() {
        return !toAll || stage.clause().kind() == ExchangeClause.Kind.BROADCAST;
    }

    /** Whether the rows arrive in an order that a reader may depend on. */
    public boolean isOrdered() {
        return isWhole() && (!stage.order().isEmpty() || stage.fragment().singleNode());
    }

    public List<SqlFragment> readersOn(int rank) {
        return reaches(rank)
                ? readers.stream().filter(reader -> reader.runsOn(rank)).toList()
                : List.of();
    }

    /** Whether that worker scans the rows more than once, and so stores them in a table: a stream can be scanned once. */
    public boolean isMaterializedOn(int rank) {
        return readersOn(rank).stream()
                        .mapToInt(reader -> reader.scans().getOrDefault(stage.name(), 0))
                        .sum()
                > 1;
    }
}
