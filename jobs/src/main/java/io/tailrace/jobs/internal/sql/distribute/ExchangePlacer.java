package io.tailrace.jobs.internal.sql.distribute;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.sql.algebra.CardinalityEstimator;
import io.tailrace.jobs.internal.sql.algebra.ColumnRegistry;
import io.tailrace.jobs.internal.sql.algebra.OptimizedPlan;
import io.tailrace.jobs.internal.sql.algebra.OrderAnalysis;
import io.tailrace.jobs.internal.sql.algebra.RelColumn;
import io.tailrace.jobs.internal.sql.algebra.RelExpression;
import io.tailrace.jobs.internal.sql.algebra.RelNode;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.distribute.PlacedRows.Origin;
import io.tailrace.jobs.internal.sql.distribute.PlacedRows.Spread;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Walks a plan from its tables up, and adds an exchange wherever an operator needs rows that are on different workers.
 *
 * <pre>
 *   scan, filter, project  -- hash -->  join, partial aggregate  -- hash -->  aggregate, top-N  -- gather -->  top-N
 * </pre>
 *
 * Rows are either spread, each on one worker, or all on worker 0. A small table starts there, and so does whatever is
 * computed from small tables alone. Copies on every worker exist only as a side of a join.
 */
final class ExchangePlacer {
    private final ColumnRegistry registry;
    private final PlannerLimits limits;
    private final StageWriter stages;
    private final CardinalityEstimator estimates;
    private final OrderAnalysis order;
    private final JoinPlacer joins;
    private final AggregatePlacer aggregates;
    private final IdentityHashMap<RelNode.Output, PlacedRows> ctes = new IdentityHashMap<>();

    /** For a CTE that one of its readers groups, the keys. */
    private final IdentityHashMap<RelNode.Output, List<RelColumn>> cteKeys = new IdentityHashMap<>();

    /** @param oversizedJoins the numbers of the joins whose broadcast proved too large under an earlier plan */
    ExchangePlacer(
            OptimizedPlan plan,
            PlannerLimits limits,
            StageWriter stages,
            HotKeyFinder hotKeys,
            Set<Integer> oversizedJoins) {
        this.registry = plan.registry();
        this.limits = limits;
        this.stages = stages;
        this.estimates = new CardinalityEstimator(registry);
        this.order = new OrderAnalysis(plan.output().node());
        this.joins = new JoinPlacer(registry, limits, stages, estimates, order, hotKeys, oversizedJoins);
        this.aggregates = new AggregatePlacer(registry, limits, stages, estimates);
        findCteKeys(plan.output().node(), Collections.newSetFromMap(new IdentityHashMap<>()));
    }

    private void findCteKeys(RelNode node, Set<RelNode> visited) {
        if (node instanceof RelNode.Aggregate aggregate && aggregate.input() instanceof RelNode.CteScan scan) {
            cteKeys.putIfAbsent(
                    scan.definition(),
                    aggregate.commonKeys().stream()
                            .map(key -> scan.definition()
                                    .columns()
                                    .get(scan.columns().indexOf(key)))
                            .toList());
        }
        node.inputs().stream().filter(visited::add).forEach(input -> findCteKeys(input, visited));
    }

    boolean hasLargeRangeJoin() {
        return joins.hasLargeRangeJoin();
    }

    /** The operator's rows on worker 0, in their order if that matters. */
    PlacedRows gathered(RelNode node, PlacedRows rows, String reason) {
        return stages.gather(rows, order.mustKeepOrder(node), reason);
    }

    /** @param needed the columns that later operators read, among which may be some that this one does not have */
    PlacedRows place(RelNode node, Set<RelColumn> needed) {
        return placeOperator(node, needed).keeping(needed).estimatedAt(estimates.rows(node));
    }

    private PlacedRows placeOperator(RelNode node, Set<RelColumn> needed) {
        if (node instanceof RelNode.Scan scan) {
            return scan(scan, needed);
        } else if (node instanceof RelNode.Values values) {
            String rows = values.rows().stream()
                    .map(row -> "(" + PlacedRows.list(row) + ")")
                    .collect(joining(", "));
            return PlacedRows.of(
                    "(SELECT * FROM (VALUES " + rows + ") AS \"#\"(" + PlacedRows.list(values.columns()) + "))",
                    values.columns(),
                    Spread.ON_ONE_WORKER,
                    new Origin("values", "values", 1, false));
        } else if (node instanceof RelNode.Filter filter) {
            return place(filter.input(), with(needed, filter.conditions().stream()))
                    .filtered(filter.conditions());
        } else if (node instanceof RelNode.Project project) {
            return place(project.input(), with(needed, project.computed().values().stream()))
                    .keeping(needed)
                    .adding(project.computed());
        } else if (node instanceof RelNode.TableFunction function) {
            return tableFunction(function, needed);
        } else if (node instanceof RelNode.Join join) {
            Set<RelColumn> reads = with(needed, join.conditions().stream().map(RelNode.JoinCondition::whole));
            PlacedRows right = place(join.right(), reads);
            return joins.place(join, place(join.left(), reads), right, needed);
        } else if (node instanceof RelNode.Aggregate aggregate) {
            PlacedRows input = place(
                    aggregate.input(),
                    with(aggregate.keys(), aggregate.calls().stream().map(RelNode.AggregateCall::call)));
            return aggregates.place(
                    aggregate, inOrderFor("an aggregate that depends on their order", aggregate.input(), input));
        } else if (node instanceof RelNode.Window window) {
            return window(window, needed);
        } else if (node instanceof RelNode.DistinctOn distinct) {
            return distinctOn(distinct, needed);
        } else if (node instanceof RelNode.Sort sort) {
            return order.mustKeepOrder(sort)
                    ? sorted(placeInput(sort, needed), sort.order())
                    : place(sort.input(), needed);
        } else if (node instanceof RelNode.Limit limit) {
            return limit(limit, needed);
        } else if (node instanceof RelNode.SetOperation operation) {
            return setOperation(operation);
        }
        return cteScan((RelNode.CteScan) node, needed);
    }

    private static Set<RelColumn> with(Collection<RelColumn> columns, Stream<RelExpression> expressions) {
        Set<RelColumn> all = new HashSet<>(columns);
        expressions.forEach(expression -> all.addAll(expression.reads()));
        return all;
    }

    private PlacedRows inOrderFor(String operator, RelNode input, PlacedRows rows) {
        return order.mustKeepOrder(input) ? stages.gatherFor(operator, rows, true) : rows;
    }

    private PlacedRows scan(RelNode.Scan scan, Set<RelColumn> needed) {
        RelNode.Table table = scan.table();
        boolean small = limits.isSmall(table);
        Map<RelColumn, String> columns = new LinkedHashMap<>();
        for (int i = 0; i < scan.columns().size(); i++) {
            if (needed.contains(scan.columns().get(i))) {
                columns.put(scan.columns().get(i), "#" + (i + 1));
            }
        }
        Origin origin = new Origin("scan_" + table.name(), table.name(), 1, false);
        return PlacedRows.of(
                        stages.table(table.name(), small),
                        List.of(),
                        small ? Spread.ON_ONE_WORKER : Spread.SHARES,
                        origin)
                .selecting(List.of(), columns, "");
    }

    private PlacedRows tableFunction(RelNode.TableFunction function, Set<RelColumn> needed) {
        PlacedRows input = place(function.input(), with(needed, Stream.of(function.call())));
        String from = input.relation() + " CROSS JOIN " + function.call()
                + (function.withOrdinality() ? " WITH ORDINALITY" : "") + " AS \"#\"("
                + PlacedRows.list(function.columns()) + ")";
        List<RelColumn> columns = Stream.concat(input.columns().stream(), function.columns().stream())
                .toList();
        return PlacedRows.of(from, columns, input.spread().unordered(), input.origin())
                .followedBy("");
    }

    /** Calls with fewer keys come first, so that those with more of the same can use their exchange. */
    private PlacedRows window(RelNode.Window window, Set<RelColumn> needed) {
        PlacedRows rows =
                place(window.input(), with(needed, window.calls().stream().map(RelNode.WindowCall::call)));
        rows = inOrderFor("a window that depends on their order", window.input(), rows);
        List<RelNode.WindowCall> pending = new ArrayList<>(window.calls());
        pending.sort(Comparator.comparingInt(call -> call.partitionBy().size()));
        while (!pending.isEmpty()) {
            rows = stages.colocate(rows, pending.get(0).partitionBy(), "a window");
            Map<RelColumn, RelExpression> ready = new LinkedHashMap<>();
            for (RelNode.WindowCall call : pending) {
                if (rows.spread().colocates(call.partitionBy())) {
                    ready.put(call.output(), call.call());
                }
            }
            pending.removeIf(call -> ready.containsKey(call.output()));
            rows = rows.keeping(with(needed, pending.stream().map(RelNode.WindowCall::call)))
                    .adding(ready)
                    .with(rows.spread().unordered())
                    .after("window", rows.estimatedRows());
        }
        return rows;
    }

    private PlacedRows distinctOn(RelNode.DistinctOn distinct, Set<RelColumn> needed) {
        Set<RelColumn> reads = with(needed, distinct.order().stream().map(RelNode.Ordering::value));
        reads.addAll(distinct.keys());
        PlacedRows rows = inOrderFor(
                "a DISTINCT ON that depends on their order", distinct.input(), place(distinct.input(), reads));
        rows = stages.colocate(rows, distinct.keys(), "DISTINCT ON");
        String select = rows.select("DISTINCT ON (" + PlacedRows.list(distinct.keys()) + ") ", rows.columns());
        return PlacedRows.of(
                "(" + select + orderBy(distinct.order()) + ")",
                rows.columns(),
                rows.spread().unordered(),
                rows.origin().after("distinct", 1));
    }

    private static String orderBy(List<RelNode.Ordering> keys) {
        return keys.isEmpty() ? "" : " ORDER BY " + PlacedRows.list(keys);
    }

    /** The rows that are to be sorted, with the keys. */
    PlacedRows placeInput(RelNode.Sort sort, Set<RelColumn> needed) {
        return place(sort.input(), with(needed, sort.order().stream().map(RelNode.Ordering::value)));
    }

    /** Whether an exchange can order rows by these keys as DuckDB does. */
    boolean isMergeable(List<RelNode.Ordering> keys) {
        return keys.stream()
                .allMatch(key -> key.value()
                        .column()
                        .map(registry::typed)
                        .filter(SqlColumn::isMergeable)
                        .isPresent());
    }

    PlacedRows sorted(PlacedRows rows, List<RelNode.Ordering> keys) {
        if (rows.isSpread() && rows.estimatedRows() >= limits.smallRows()) {
            if (isMergeable(keys)) {
                return stages.merge(rows, keys);
            }
            rows = stages.gatherFor("an ORDER BY by keys that an exchange cannot merge", rows, false);
        }
        rows = stages.gather(rows, false, "for ORDER BY");
        return rows.followedBy(orderBy(keys)).after("sort", rows.estimatedRows());
    }

    /** Each worker keeps the rows that could be among the first, and worker 0 takes the first of those. */
    private PlacedRows limit(RelNode.Limit limit, Set<RelColumn> needed) {
        List<RelNode.Ordering> keys = limit.input() instanceof RelNode.Sort sort ? sort.order() : List.of();
        PlacedRows rows =
                limit.input() instanceof RelNode.Sort sort ? placeInput(sort, needed) : place(limit.input(), needed);
        String verb = keys.isEmpty() ? "limit" : "top";
        if (rows.isSpread() && limit.rowsNeeded().isPresent()) {
            long first = limit.rowsNeeded().getAsLong();
            rows = rows.followedBy(orderBy(keys) + " LIMIT " + first)
                    .asPartial(verb, Math.min(rows.estimatedRows(), (double) first * limits.workers()));
        }
        rows = keys.isEmpty() ? gathered(limit.input(), rows, "for LIMIT") : sorted(rows, keys);
        return rows.followedBy(limit.clause().get()).after(verb, 1);
    }

    private PlacedRows setOperation(RelNode.SetOperation operation) {
        List<PlacedRows> operands = new ArrayList<>();
        for (RelNode.Output operand : operation.operands()) {
            operands.add(place(operand.node(), Set.copyOf(operand.columns())));
        }
        boolean anySpread = operands.stream().anyMatch(PlacedRows::isSpread);
        List<Integer> hashed = anySpread && !operation.isUnion() ? hashablePositions(operation) : List.of();
        StringJoiner selects = new StringJoiner(" " + operation.operator() + " ");
        boolean spread = false;
        for (int i = 0; i < operands.size(); i++) {
            RelNode.Output operand = operation.operands().get(i);
            PlacedRows rows = operands.get(i);
            if (!hashed.isEmpty()) {
                List<RelColumn> keys =
                        hashed.stream().map(operand.columns()::get).toList();
                boolean placed = rows.spread().hashKeys().contains(HashKey.of(keys));
                rows = placed ? rows : stages.hash(rows, keys, "for " + operation.operator());
            } else if (!operation.isUnion()) {
                rows = stages.gatherFor(operation.operator() + " of columns that cannot be hashed", rows, false);
            } else if (order.mustKeepOrder(operation)) {
                rows = gathered(operand.node(), rows, "to keep the order of UNION ALL");
            } else if (anySpread && !rows.isSpread()) {
                rows = stages.roundRobin(rows, "for UNION ALL with rows that are spread");
            }
            spread = rows.isSpread();
            selects.add(rows.select("", operand.columns()));
        }
        return PlacedRows.of(
                "(SELECT * FROM (" + selects + ") AS \"#\"(" + PlacedRows.list(operation.columns()) + "))",
                operation.columns(),
                !spread
                        ? Spread.ON_ONE_WORKER
                        : hashed.isEmpty()
                                ? Spread.ANYHOW
                                : Spread.hashedBy(hashed.stream()
                                        .map(operation.columns()::get)
                                        .toList()),
                operands.get(0).origin().after(operation.operator(), 1));
    }

    private List<Integer> hashablePositions(RelNode.SetOperation operation) {
        List<RelColumn> left = operation.operands().get(0).columns();
        List<RelColumn> right = operation.operands().get(1).columns();
        return IntStream.range(0, left.size())
                .filter(i -> left.indexOf(left.get(i)) == i && right.indexOf(right.get(i)) == i)
                .filter(i -> registry.typed(left.get(i)).hashesLike(registry.typed(right.get(i))))
                .boxed()
                .toList();
    }

    private PlacedRows cteScan(RelNode.CteScan scan, Set<RelColumn> needed) {
        RelNode.Output definition = scan.definition();
        PlacedRows rows = ctes.get(definition);
        if (rows == null) {
            rows = materialize(definition);
            ctes.put(definition, rows);
        }
        Map<RelColumn, RelColumn> copies = new LinkedHashMap<>();
        for (int i = 0; i < scan.columns().size(); i++) {
            if (needed.contains(scan.columns().get(i))) {
                copies.put(scan.columns().get(i), definition.columns().get(i));
            }
        }
        return rows.selecting(List.of(), copies, "")
                .with(rows.spread()
                        .map(source -> copies.keySet().stream().filter(copy -> source.equals(copies.get(copy)))));
    }

    /** A stage is evaluated once, however many read it. Rows that are hashed again by the same key do not move. */
    private PlacedRows materialize(RelNode.Output cte) {
        String reason = "a CTE is evaluated once for all its readers";
        PlacedRows rows = place(cte.node(), Set.copyOf(cte.columns()));
        if (!rows.isSpread()) {
            return joins.isRepeatable(cte.node()) ? rows : stages.store(rows, reason);
        } else if (order.mustKeepOrder(cte.node())) {
            return stages.gatherFor("a CTE whose readers depend on its order", rows, true);
        }
        List<RelColumn> keys = rows.spread().hashKeys().stream()
                .flatMap(key -> key.among(rows.columns()).stream())
                .findFirst()
                .map(stages::hashable)
                .orElseGet(() -> stages.hashable(cteKeys.getOrDefault(cte, List.of())));
        return keys.isEmpty() ? stages.roundRobin(rows, reason) : stages.hash(rows, keys, reason);
    }
}
