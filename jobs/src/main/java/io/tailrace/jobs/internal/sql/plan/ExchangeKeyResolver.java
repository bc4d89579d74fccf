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

    ExchangeClause clause() {
        Directive.Exchange directive = statement.exchange().orElseThrow();
        SourceLocation location = directive.location();
        List<SortKey> keys = new ArrayList<>();
        for (SortKey key : directive.clause().keys()) {
            SqlColumn column = find(stage, key.column(), location);
            if (keys.stream().anyMatch(earlier -> earlier.column().equals(column.name()))) {
                throw location.refusal("The exchange names '" + column.name() + "' twice.");
            } else if (directive.clause().kind() == ExchangeClause.Kind.HASH) {
                requireHashable(column, location);
            } else if (!column.isMergeable()) {
                throw location.refusal("Cannot merge by '" + column.name() + "', of type " + column.type()
                        + ". Merge by a number, a text or a time, or gather the rows and order them afterwards.");
            }
            keys.add(new SortKey(column.name(), key.descending(), key.nullsFirst()));
        }
        return new ExchangeClause(directive.clause().kind(), keys);
    }

    /** The order in which the stage sends: its merge's, and as much of its own ORDER BY as an exchange can keep. */
    List<SortKey> order(ExchangeClause clause, List<SortKey> declared) {
        List<SortKey> kept = declared.stream()
                .takeWhile(key -> stage.column(key.column())
                        .filter(SqlColumn::isMergeable)
                        .isPresent())
                .toList();
        if (clause.kind() != ExchangeClause.Kind.MERGE) {
            return kept;
        }
        int shared = Math.min(kept.size(), clause.keys().size());
        if (!kept.subList(0, shared).equals(clause.keys().subList(0, shared))) {
            SourceLocation location = statement.exchange().orElseThrow().location();
            throw location.refusal("Stage '" + stage.name() + "' has an ORDER BY that " + clause
                    + " would undo. Write '-- exchange: " + new ExchangeClause(ExchangeClause.Kind.MERGE, kept)
                    + "'.");
        }
        return kept.size() > shared ? kept : clause.keys();
    }

    List<Directive.Filter> filters(Map<String, Relation> relations) {
        List<Directive.Filter> filters = new ArrayList<>();
        for (Directive.Filter filter : statement.filters()) {
            SourceLocation location = filter.location();
            Relation source = relations.get(filter.stage());
            if (source == null || source.clause().isEmpty() || source.name().equals(stage.name())) {
                throw location.refusal("A filter is built from another stage, which '" + filter.stage() + "' is not.");
            }
            SqlColumn probed = find(stage, filter.column(), location);
            SqlColumn built = find(source, filter.stageColumn(), location);
            requireHashable(probed, location);
            if (!probed.hashKind().equals(built.hashKind())) {
                throw location.refusal("The filter compares " + probed.type() + " with " + built.type()
                        + ". Cast one of the columns in its stage.");
            }
            filters.add(new Directive.Filter(location, probed.name(), source.name(), built.name()));
        }
        return filters;
    }

    private static void requireHashable(SqlColumn column, SourceLocation location) {
        if (column.hashKind().isEmpty()) {
            throw location.refusal("Cannot hash '" + column.name() + "', because equal values of type " + column.type()
                    + " may differ in their bytes. Use a column of another type.");
        }
    }

    private static SqlColumn find(Relation relation, String name, SourceLocation location) {
        return relation.column(name)
                .orElseThrow(() -> location.refusal("Stage '" + relation.name() + "' has no column '" + name
                        + "'. It has "
                        + relation.columns().stream().map(SqlColumn::name).collect(joining(", ")) + "."));
    }
}
