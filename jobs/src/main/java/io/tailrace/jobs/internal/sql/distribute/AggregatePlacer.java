package io.tailrace.jobs.internal.sql.distribute;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.sql.algebra.CardinalityEstimator;
import io.tailrace.jobs.internal.sql.algebra.ColumnRegistry;
import io.tailrace.jobs.internal.sql.algebra.RelColumn;
import io.tailrace.jobs.internal.sql.algebra.RelExpression;
import io.tailrace.jobs.internal.sql.algebra.RelNode;
import io.tailrace.jobs.internal.sql.distribute.PlacedRows.Spread;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Aggregates in two phases where every call allows it, and otherwise brings each group's rows together. */
final class AggregatePlacer {
    /** {@code GROUPING} has a bit for each key. */
    private static final int MAX_GROUPING_KEYS = 62;

    /** To gather this fraction of what counts as small is quicker than one more stage. */
    private static final double FEW_GROUPS = 0.25;

    private final ColumnRegistry registry;
    private final PlannerLimits limits;
    private final StageWriter stages;
    private final CardinalityEstimator estimates;

    AggregatePlacer(ColumnRegistry registry, PlannerLimits limits, StageWriter stages, CardinalityEstimator estimates) {
        this.registry = registry;
        this.limits = limits;
        this.stages = stages;
        this.estimates = estimates;
    }

    PlacedRows place(RelNode.Aggregate aggregate, PlacedRows input) {
        List<RelColumn> keys = aggregate.commonKeys();
        if (input.spread().colocates(keys)) {
            return whole(aggregate, input);
        }
        List<TwoPhaseCall> calls = aggregate.calls().stream()
                .flatMap(call -> TwoPhaseCall.of(call, registry).stream())
                .toList();
        List<RelExpression> distinct = aggregate.calls().stream()
                .filter(RelNode.AggregateCall::isDistinct)
                .flatMap(call -> call.arguments().stream())
                .toList();
        List<RelColumn> counted = distinct.stream()
                .flatMap(value -> value.column().stream())
                .distinct()
                .toList();
        List<List<RelColumn>> sets = aggregate.groupingSets();
        if (calls.size() < aggregate.calls().size()
                || (!distinct.isEmpty()
                        && (counted.size() != 1 || stages.hashable(counted).isEmpty()))
                || (!sets.isEmpty() && aggregate.keys().size() > MAX_GROUPING_KEYS)
                || sets.stream().map(Set::copyOf).distinct().count() < sets.size()) {
            String functions = aggregate.calls().stream()
                    .map(call -> call.function() + (call.isDistinct() ? " DISTINCT" : ""))
                    .distinct()
                    .collect(joining(", ", " (", ")"));
            return whole(aggregate, stages.colocate(input, keys, "an aggregate" + functions));
        } else if (!distinct.isEmpty()) {
            // Each value of a group is then on one worker, and a few large groups are still spread evenly.
            input = stages.colocate(
                    input, Stream.concat(keys.stream(), counted.stream()).toList(), "a DISTINCT aggregate");
        }
        return inTwoPhases(aggregate, calls, input);
    }

    private static PlacedRows whole(RelNode.Aggregate aggregate, PlacedRows input) {
        Map<RelColumn, Object> outputs = new LinkedHashMap<>(aggregate.groupings());
        aggregate.calls().forEach(call -> outputs.put(call.output(), call.call()));
        return grouped(input, aggregate.keys(), aggregate.groupingSets(), outputs)
                .with(input.spread()
                        .unordered()
                        .map(column -> Stream.of(column).filter(aggregate.commonKeys()::contains)));
    }

    /** Each worker evaluates all the grouping sets. The second phase tells them apart by a {@code GROUPING} of every key. */
    private PlacedRows inTwoPhases(RelNode.Aggregate aggregate, List<TwoPhaseCall> calls, PlacedRows input) {
        Map<RelColumn, Object> partials = new LinkedHashMap<>(aggregate.groupings());
        if (!aggregate.groupingSets().isEmpty()) {
            partials.put(
                    registry.declare("grouping_set", "BIGINT"), "GROUPING(" + PlacedRows.list(aggregate.keys()) + ")");
        }
        List<RelColumn> keys = Stream.concat(aggregate.keys().stream(), partials.keySet().stream())
                .toList();
        Map<RelColumn, Object> finals = new LinkedHashMap<>();
        for (TwoPhaseCall call : calls) {
            partials.put(call.piece(), call.partial());
            finals.put(call.output(), call.combined());
        }
        double groups = estimates.rows(aggregate);
        PlacedRows pieces = grouped(input, aggregate.keys(), aggregate.groupingSets(), partials)
                .with(Spread.ANYHOW)
                .asPartial("aggregate", Math.min(input.estimatedRows(), groups * limits.workers()));
        pieces = aggregate.keys().isEmpty() || groups < limits.smallRows() * FEW_GROUPS
                ? stages.gather(pieces, false, "to combine the workers' pieces of a few groups")
                : stages.colocate(pieces, keys, "combining the workers' pieces of each group");
        return grouped(pieces, keys, List.of(), finals);
    }

    private static PlacedRows grouped(
            PlacedRows input, List<RelColumn> keys, List<List<RelColumn>> sets, Map<RelColumn, Object> outputs) {
        String groupBy = sets.isEmpty()
                ? PlacedRows.list(keys)
                : sets.stream()
                        .map(set -> "(" + PlacedRows.list(set) + ")")
                        .collect(joining(", ", "GROUPING SETS (", ")"));
        return input.selecting(keys, outputs, keys.isEmpty() ? "" : " GROUP BY " + groupBy)
                .after("aggregate", input.estimatedRows());
    }
}
