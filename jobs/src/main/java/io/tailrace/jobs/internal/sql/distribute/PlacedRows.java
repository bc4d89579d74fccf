package io.tailrace.jobs.internal.sql.distribute;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.sql.algebra.RelColumn;
import io.tailrace.jobs.internal.sql.algebra.RelExpression;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * An operator's rows within the stage that is being written: the SQL that gives them, and where they are.
 *
 * @param from a FROM clause
 * @param where the conditions that are yet to be applied to it
 * @param columns those of its columns that later operators need
 */
record PlacedRows(String from, List<String> where, List<RelColumn> columns, Spread spread, Origin origin) {

    /**
     * How rows are spread over the workers. Each row is on one worker.
     *
     * @param overWorkers false if worker 0 has them all
     * @param inInputOrder whether the workers' rows, taken by rank, are in the order of their table's files
     */
    record Spread(boolean overWorkers, List<HashKey> hashKeys, boolean inInputOrder) {
        static final Spread ON_ONE_WORKER = new Spread(false, List.of(), false);
        static final Spread ANYHOW = new Spread(true, List.of(), false);
        static final Spread SHARES = new Spread(true, List.of(), true);

        static Spread hashedBy(List<RelColumn> columns) {
            return new Spread(true, List.of(HashKey.of(columns)), false);
        }

        Spread unordered() {
            return new Spread(overWorkers, hashKeys, false);
        }

        Spread map(Function<RelColumn, Stream<RelColumn>> copies) {
            return new Spread(
                    overWorkers, hashKeys.stream().map(key -> key.map(copies)).toList(), inInputOrder);
        }

        /** Whether a worker that has a row has all that equal it in these columns. */
        boolean colocates(Collection<RelColumn> columns) {
            return !overWorkers || hashKeys.stream().anyMatch(key -> key.colocates(columns));
        }
    }

    /**
     * What the rows are, for a stage's name and for {@code --explain}.
     *
     * @param step the last thing that was done to them, such as {@code join_lineitem_orders}
     * @param table the table that most of them come from
     * @param isPartial whether each worker has grouped or limited its own rows, which the next stage combines
     */
    record Origin(String step, String table, double estimatedRows, boolean isPartial) {
        Origin after(String verb, double rows) {
            return new Origin(verb + "_" + table, table, rows, false);
        }
    }

    static PlacedRows of(String from, List<RelColumn> columns, Spread spread, Origin origin) {
        return new PlacedRows(from, List.of(), columns, spread, origin);
    }

    static String list(Collection<?> items) {
        return items.stream().map(Object::toString).collect(joining(", "));
    }

    boolean isSpread() {
        return spread.overWorkers();
    }

    double estimatedRows() {
        return origin.estimatedRows();
    }

    PlacedRows keeping(Set<RelColumn> needed) {
        return new PlacedRows(
                from, where, columns.stream().filter(needed::contains).toList(), spread, origin);
    }

    PlacedRows with(Spread other) {
        return new PlacedRows(from, where, columns, other, origin);
    }

    PlacedRows after(String verb, double rows) {
        return new PlacedRows(from, where, columns, spread, origin.after(verb, rows));
    }

    PlacedRows estimatedAt(double rows) {
        return new PlacedRows(
                from, where, columns, spread, new Origin(origin.step(), origin.table(), rows, origin.isPartial()));
    }

    /** The same rows as each worker's piece of an operator. An exchange must follow. */
    PlacedRows asPartial(String verb, double rows) {
        return new PlacedRows(
                from,
                where,
                columns,
                spread,
                new Origin("partial_" + verb + "_" + origin.table(), origin.table(), rows, true));
    }

    PlacedRows filtered(List<RelExpression> conditions) {
        List<String> all = Stream.concat(where.stream(), conditions.stream().map(term -> "(" + term + ")"))
                .toList();
        return new PlacedRows(from, all, columns, spread, origin);
    }

    /** A SELECT of these items. SQL has no row without a column, so it may have one that nothing reads. */
    String select(String modifier, Collection<?> items) {
        return "SELECT " + modifier + (items.isEmpty() ? "true" : list(items)) + " FROM " + from
                + (where.isEmpty() ? "" : " WHERE " + String.join(" AND ", where));
    }

    /** The rows of a SELECT over these, which passes on some columns and computes others. */
    PlacedRows selecting(List<RelColumn> passed, Map<RelColumn, ?> computed, String clauses) {
        List<Object> items = new ArrayList<>(passed);
        computed.forEach((column, value) -> items.add(value + " AS " + column));
        List<RelColumn> outputs =
                Stream.concat(passed.stream(), computed.keySet().stream()).toList();
        return of("(" + select("", items) + clauses + ")", outputs, spread, origin);
    }

    PlacedRows adding(Map<RelColumn, ?> computed) {
        return computed.isEmpty() ? this : selecting(columns, computed, "");
    }

    /** The same columns after clauses such as ORDER BY. */
    PlacedRows followedBy(String clauses) {
        return selecting(columns, Map.of(), clauses);
    }

    /** The rows as one side of a join. */
    String relation() {
        return where.isEmpty() ? from : followedBy("").from;
    }
}
