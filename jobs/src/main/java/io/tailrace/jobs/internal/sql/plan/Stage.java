package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.sql.script.Directive;
import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import io.tailrace.spec.SortKey;
import java.util.List;

/**
 * A fragment whose rows go into an exchange. Names have the spelling of their definitions.
 *
 * @param rowSchema the exchange's Arrow schema, and the SQL types that the receiver casts back to
 * @param order the keys by which each worker's rows are sorted, and by which a receiver of them all merges them
 */
public record Stage(
        SqlFragment fragment,
        ExchangeClause clause,
        RowSchema rowSchema,
        List<SortKey> order,
        List<Directive.Filter> filters) {
    public String name() {
        return fragment.name();
    }
}
