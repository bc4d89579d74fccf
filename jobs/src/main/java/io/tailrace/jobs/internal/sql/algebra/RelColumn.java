package io.tailrace.jobs.internal.sql.algebra;

import io.tailrace.jobs.internal.duckdb.SqlText;

/**
 * A column of a plan. Its name is unique in the whole plan, and an operator that passes it on keeps that name, so an
 * expression's text is valid in whichever stage it ends up.
 *
 * @param name lower-case letters, digits and underscores
 */
public record RelColumn(String name) {
    /** As SQL. */
    @Override
    public String toString() {
        return SqlText.identifier(name);
    }
}
