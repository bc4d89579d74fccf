package io.tailrace.jobs.internal.sql.algebra;

import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * An expression over a plan's columns.
 *
 * @param text gives its SQL
 * @param column present if it is that column and nothing more
 * @param castOf present if it is a plain cast of that column
 * @param isVolatile whether evaluating it twice may give two values
 * @param collates whether it has a COLLATE, which an exchange would not keep
 * @param selectivity for a condition, a guess at the fraction of rows that meet it
 */
public record RelExpression(
        Supplier<String> text,
        Set<RelColumn> reads,
        Optional<RelColumn> column,
        Optional<RelColumn> castOf,
        boolean isVolatile,
        boolean collates,
        double selectivity) {

    public static RelExpression of(RelColumn column) {
        return new RelExpression(
                column::toString, Set.of(column), Optional.of(column), Optional.empty(), false, false, 1);
    }

    /** A deterministic expression that is written by hand. */
    public static RelExpression of(String sql, Collection<RelColumn> reads) {
        return new RelExpression(
                () -> sql, new LinkedHashSet<>(reads), Optional.empty(), Optional.empty(), false, false, 1);
    }

    /** As SQL. */
    @Override
    public String toString() {
        return text.get();
    }
}
