package io.tailrace.jobs.internal.sql.plan;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.sql.analysis.Relation;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.script.Directive;
import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import io.tailrace.jobs.internal.sql.script.SourceLocation;
import io.tailrace.jobs.internal.sql.script.SqlStatement;
import io.tailrace.spec.SortKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Finds the columns that a stage's directives name, and checks that an exchange compares them as DuckDB does. */
final class ExchangeKeyResolver {
    private final SqlStatement statement;
    private final Relation stage;

    ExchangeKeyResolver(SqlStatement statement, Relation stage) {
        this.statement = statement;
        this.stage = stage;
    }

    ExchangeClause route() {
        Directive.Exchange exchange = statement.exchange().orElseThrow();
        SourceLocation place = exchange.place();
        List<SortKey> keys = new ArrayList<>();
        for (SortKey key : exchange.route().keys()) {
            SqlColumn column = find(stage, key.column(), place);
            if (keys.stream().anyMatch(earlier -> earlier.column().equals(column.name()))) {
                throw place.refusal("The exchange names '" + column.name() + "' twice.");
            } else if (exchange.route().kind() == ExchangeClause.Kind.HASH) {
                requireHashable(column, place);
            } else if (!column.isMergeable()) {
                throw place.refusal("Cannot merge by '" + column.name() + "', of type " + column.type()
                        + ". Merge by a number, a text or a time, or gather the rows and order them afterwards.");
            }
            keys.add(new SortKey(column.name(), key.descending(), key.nullsFirst()));
        }
        return new ExchangeClause(exchange.route().kind(), keys);
    }

    /** The order in which the stage sends: its merge's, and as much of its own ORDER BY as an exchange can keep. */
    List<SortKey> order(ExchangeClause route, List<SortKey> written) {
        List<SortKey> kept = written.stream()
                .takeWhile(key -> stage.column(key.column())
                        .filter(SqlColumn::isMergeable)
                        .isPresent())
                .toList();
        if (route.kind() != ExchangeClause.Kind.MERGE) {
            return kept;
        }
        int shared = Math.min(kept.size(), route.keys().size());
        if (!kept.subList(0, shared).equals(route.keys().subList(0, shared))) {
            throw statement
                    .exchange()
                    .orElseThrow()
                    .place()
                    .refusal("Stage '" + stage.name() + "' has an ORDER BY that " + route
                            + " would undo. Write '-- exchange: " + new ExchangeClause(ExchangeClause.Kind.MERGE, kept)
                            + "'.");
        }
        return kept.size() > shared && kept.subList(0, shared).equals(route.keys()) ? kept : route.keys();
    }

    List<Directive.Filter> filters(Map<String, Relation> relations) {
        List<Directive.Filter> filters = new ArrayList<>();
        for (Directive.Filter filter : statement.filters()) {
            SourceLocation place = filter.place();
            Relation source = relations.get(filter.stage());
            if (source == null || source.route().isEmpty() || source.name().equals(stage.name())) {
                throw place.refusal("A filter is built from another stage, which '" + filter.stage() + "' is not.");
            }
            SqlColumn probed = find(stage, filter.column(), place);
            SqlColumn built = find(source, filter.stageColumn(), place);
            requireHashable(probed, place);
            if (!probed.hashKind().equals(built.hashKind())) {
                throw place.refusal("The filter compares " + probed.type() + " with " + built.type()
                        + ". Cast one of the columns in its stage.");
            }
            filters.add(new Directive.Filter(place, probed.name(), source.name(), built.name()));
        }
        return filters;
    }

    private static void requireHashable(SqlColumn column, SourceLocation place) {
        if (column.hashKind().isEmpty()) {
            throw place.refusal("Cannot hash '" + column.name() + "', because equal values of type " + column.type()
                    + " may differ in their bytes. Use a column of another type.");
        }
    }

    private static SqlColumn find(Relation relation, String name, SourceLocation place) {
        return relation.column(name)
                .orElseThrow(() -> place.refusal("Stage '" + relation.name() + "' has no column '" + name + "'. It has "
                        + relation.columns().stream().map(SqlColumn::name).collect(joining(", ")) + "."));
    }
}
