package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.sql.script.Directive;
import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import io.tailrace.spec.SortKey;
import java.util.List;

/**
 * A step whose rows go into an exchange. Every name is spelt as its definition has it.
 *
 * @param rowSchema the schema in which the rows travel, and the types that they get back on arrival
 * @param order the keys by which each worker's rows are sorted, and by which a receiver of them all merges them
 */
public record Stage(
        SqlFragment step,
        ExchangeClause route,
        RowSchema rowSchema,
        List<SortKey> order,
        List<Directive.Filter> filters) {
    public String name() {
        return step.name();
    }

    Stage withFilters(List<Directive.Filter> others) {
        return new Stage(step, route, rowSchema, order, others);
    }
}
