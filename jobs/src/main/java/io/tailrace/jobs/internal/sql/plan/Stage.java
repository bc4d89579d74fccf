package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.sql.script.Directive;
import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import io.tailrace.spec.HotKeys;
import io.tailrace.spec.SortKey;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A fragment whose rows go into an exchange. Names have the spelling of their definitions.
 *
 * @param rowSchema the exchange's Arrow schema, and the SQL types that the receiver casts back to
 * @param order the keys by which each worker's rows are sorted, and by which a receiver of them all merges them
 * @param note present if the planner wrote the stage
 */
public record Stage(
        SqlFragment fragment,
        ExchangeClause clause,
        RowSchema rowSchema,
        List<SortKey> order,
        List<Directive.Filter> filters,
        HotKeys hotKeys,
        Optional<GeneratedJob.StageNote> note) {
    Stage withFilters(List<Directive.Filter> checked) {
        return new Stage(fragment, clause, rowSchema, order, checked, hotKeys, note);
    }

    /** Whether its receivers get each sender's rows in the order in which they were sent. */
    public boolean sendsInOrder() {
        return fragment.singleNode() || !order.isEmpty();
    }

    /** For a broadcast that is given up if it proves too large, the most bytes that it may have. */
    public OptionalLong maxBytes() {
        return note.filter(planned -> planned.measuredJoin() != GeneratedJob.StageNote.UNMEASURED).stream()
                .mapToLong(GeneratedJob.StageNote::maxBytes)
                .findFirst();
    }

    public String name() {
        return fragment.name();
    }
}
