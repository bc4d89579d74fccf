package io.tailrace.jobs.internal.sql.script;

/** A comment that says something to Tailrace. */
public sealed interface Directive {
    SourceLocation place();

    /** {@code -- exchange: hash(id)} */
    record Exchange(SourceLocation place, ExchangeClause route) implements Directive {}

    /** {@code -- filter: column in stage.stageColumn} */
    record Filter(SourceLocation place, String column, String stage, String stageColumn) implements Directive {
        /** What the filter is built from. */
        public String source() {
            return stage + "." + stageColumn;
        }

        @Override
        public String toString() {
            return column + " in " + source();
        }
    }

    /** {@code -- partial} */
    record Partial(SourceLocation place) implements Directive {}
}
