package io.tailrace.jobs.internal.duckdb;

import static java.util.stream.Collectors.joining;

import io.tailrace.spec.SortKey;
import java.util.List;
import java.util.function.UnaryOperator;

/** Prints sort keys as SQL. */
public final class OrderByClause {
    private OrderByClause() {}

    /**
     * The clause with a leading space, or an empty string if there are no keys.
     *
     * @param reference gives the SQL that refers to a column: its quoted name, or its position
     */
    public static String of(List<SortKey> keys, UnaryOperator<String> reference) {
        return keys.isEmpty()
                ? ""
                : keys.stream()
                        .map(key -> reference.apply(key.column())
                                + (key.descending() ? " DESC" : " ASC")
                                + (key.nullsFirst() ? " NULLS FIRST" : " NULLS LAST"))
                        .collect(joining(", ", " ORDER BY ", ""));
    }
}
