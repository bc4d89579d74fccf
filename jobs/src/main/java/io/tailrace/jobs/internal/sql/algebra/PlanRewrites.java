package io.tailrace.jobs.internal.sql.algebra;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Changes to DuckDB's plan that keep its rows, and matter only once it is spread. */
final class PlanRewrites {
    /** After a LIMIT, worker 0 computes the columns alone. */
    private static final long MAX_POSTPONED_ROWS = 100_000;

    private PlanRewrites() {}

    /**
     * The semi or anti join that a filter on a mark join's column amounts to, if it does. Such a join can have a runtime
     * filter and hot keys, and need not send its nulls to every worker.
     *
     * @param negated whether the filter keeps the rows in which the column is false
     */
    static Optional<RelNode> filterByMark(RelNode input, RelColumn column, boolean negated) {
        if (!(input instanceof RelNode.Join join)
                || !join.mark().equals(Optional.of(column))
                || (negated && !hasNoNullMark(join))) {
            return Optional.empty();
        }
        RelNode.Join filtering = new RelNode.Join(
                join.left(),
                join.right(),
                negated ? JoinType.ANTI : JoinType.SEMI,
                join.isAsOf(),
                join.conditions(),
                Optional.empty());
        RelExpression mark = RelExpression.of(String.valueOf(!negated), List.of());
        return Optional.of(new RelNode.Project(filtering, Map.of(column, mark), false));
    }

    private static boolean hasNoNullMark(RelNode.Join join) {
        return join.conditions().stream()
                .allMatch(condition -> condition
                        .equality()
                        .filter(RelNode.Equality::nullsMatch)
                        .isPresent());
    }

    /**
     * Computes after a LIMIT the columns that its ORDER BY does not need. One DuckDB skips most rows, where every worker
     * would compute them for its own first ones, and might meet a value that cannot be cast.
     */
    static RelNode projectAfter(RelNode.Limit limit) {
        if (limit.rowsNeeded().orElse(Long.MAX_VALUE) > MAX_POSTPONED_ROWS) {
            return limit;
        }
        Deque<Map<RelColumn, RelExpression>> postponed = new ArrayDeque<>();
        RelNode input = limit.input() instanceof RelNode.Sort sort
                ? new RelNode.Sort(postpone(sort.input(), keyColumns(sort), postponed), sort.order())
                : postpone(limit.input(), new HashSet<>(), postponed);
        RelNode rows = limitOperands(new RelNode.Limit(input, limit.clause(), limit.rowsNeeded()));
        for (Map<RelColumn, RelExpression> computed : postponed) {
            rows = project(rows, computed);
        }
        return rows;
    }

    /** Limits each operand of a limited UNION ALL too. To keep their order, all their rows would go to worker 0. */
    static RelNode.Limit limitOperands(RelNode.Limit limit) {
        if (!(limit.input() instanceof RelNode.SetOperation union)
                || !union.isUnion()
                || limit.rowsNeeded().isEmpty()) {
            return limit;
        }
        String clause = " LIMIT " + limit.rowsNeeded().getAsLong();
        List<RelNode.Output> operands = union.operands().stream()
                .map(operand -> new RelNode.Output(
                        projectAfter(new RelNode.Limit(operand.node(), () -> clause, limit.rowsNeeded())),
                        operand.columns()))
                .toList();
        return new RelNode.Limit(
                new RelNode.SetOperation(union.operator(), operands, union.columns()),
                limit.clause(),
                limit.rowsNeeded());
    }

    private static Set<RelColumn> keyColumns(RelNode.Sort sort) {
        Set<RelColumn> columns = new HashSet<>();
        sort.order().forEach(key -> columns.addAll(key.value().reads()));
        return columns;
    }

    /** Returns the operator with only the needed columns of its closing projections, and adds the others, lowest first. */
    private static RelNode postpone(
            RelNode node, Set<RelColumn> needed, Deque<Map<RelColumn, RelExpression>> postponed) {
        if (!(node instanceof RelNode.Project project) || project.unnests()) {
            return node;
        }
        Map<RelColumn, RelExpression> early = new LinkedHashMap<>();
        Map<RelColumn, RelExpression> late = new LinkedHashMap<>();
        project.computed().forEach((column, value) -> (needed.contains(column) ? early : late).put(column, value));
        early.values().forEach(value -> needed.addAll(value.reads()));
        postponed.addFirst(late);
        return project(postpone(project.input(), needed, postponed), early);
    }

    private static RelNode project(RelNode input, Map<RelColumn, RelExpression> computed) {
        return computed.isEmpty() ? input : new RelNode.Project(input, computed, false);
    }
}
