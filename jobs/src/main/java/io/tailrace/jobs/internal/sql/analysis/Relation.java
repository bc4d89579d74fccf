package io.tailrace.jobs.internal.sql.analysis;

import io.tailrace.jobs.internal.sql.script.Directive;
import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import java.util.List;
import java.util.Optional;

/**
 * A table or a stage, as its readers see it.
 *
 * @param columns a stage's columns, among which its directives name keys; a table's are not listed
 * @param clause how a stage's rows arrive, with keys in the spelling of its columns; a table has none
 * @param filters what a stage leaves out before it sends
 */
public record Relation(
        String name, List<SqlColumn> columns, Optional<ExchangeClause> clause, List<Directive.Filter> filters) {
    /** The column with this name, in any case. */
    public Optional<SqlColumn> column(String sought) {
        return columns.stream()
                .filter(column -> column.name().equalsIgnoreCase(sought))
                .findFirst();
    }

    public boolean isWholeOnFirstWorker() {
        return clause.filter(ExchangeClause::isWholeOnFirstWorker).isPresent();
    }
}
