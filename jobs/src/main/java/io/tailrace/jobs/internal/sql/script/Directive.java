package io.tailrace.jobs.internal.sql.script;

/** A comment that is an instruction to Tailrace. */
public sealed interface Directive {
    SourceLocation location();

    /** {@code -- exchange: hash(id)} */
    record Exchange(SourceLocation location, ExchangeClause clause) implements Directive {}

    /** {@code -- filter: column in stage.stageColumn} */
    record Filter(SourceLocation location, String column, String stage, String stageColumn) implements Directive {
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
    record Partial(SourceLocation location) implements Directive {}
}
