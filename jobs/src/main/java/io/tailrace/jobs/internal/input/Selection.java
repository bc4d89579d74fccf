package io.tailrace.jobs.internal.input;

import java.util.List;
import java.util.Optional;

/**
 * The columns and rows of a table that a job reads.
 *
 * @param columns in the order of the result; none stands for all
 * @param where a SQL condition on any of the table's columns
 */
public record Selection(List<String> columns, Optional<String> where) {
    public static final Selection ALL = new Selection(List.of(), Optional.empty());

    public Selection {
        columns = List.copyOf(columns);
    }

    /** Refuses an empty list. */
    public Selection withColumns(List<String> names) {
        if (names.isEmpty()) {
            throw new IllegalArgumentException("A job needs at least one column.");
        }
        return new Selection(names, where);
    }

    /** Refuses a blank condition. */
    public Selection withWhere(String condition) {
        if (condition.isBlank()) {
            throw new IllegalArgumentException("The condition of --where is empty.");
        }
        return new Selection(columns, Optional.of(condition));
    }
}
