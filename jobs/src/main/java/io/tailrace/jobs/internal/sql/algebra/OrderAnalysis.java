package io.tailrace.jobs.internal.sql.algebra;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Optional;
import java.util.Set;

/**
 * Finds the operators whose order of rows can be seen in a query's answer. One DuckDB keeps the order of a table's files
 * or of a subquery's ORDER BY through filters, projections, UNION ALL and LIMIT, into the result, into a window with an
 * empty OVER, and into an aggregate such as {@code list}.
 */
public final class OrderAnalysis {
    private final Set<RelNode> visited = Collections.newSetFromMap(new IdentityHashMap<>());
    private final Set<RelNode> observed = Collections.newSetFromMap(new IdentityHashMap<>());

    public OrderAnalysis(RelNode root) {
        visit(root, true);
    }

    /** Whether the operator's rows have an order, and something depends on it. */
    public boolean mustKeepOrder(RelNode node) {
        return observed.contains(node);
    }

    /** Like {@link #mustKeepOrder}, for an order that the query spells out, as opposed to that of a table's files. */
    public boolean mustKeepWrittenOrder(RelNode node) {
        return mustKeepOrder(node)
                && orderSource(node)
                        .filter(source -> !source.inputs().isEmpty())
                        .isPresent();
    }

    private void visit(RelNode node, boolean seen) {
        boolean newlyObserved = seen && orderSource(node).isPresent() && observed.add(node);
        if (visited.add(node) || newlyObserved) {
            boolean first = true;
            for (RelNode input : node.inputs()) {
                visit(input, observes(node, input, first));
                first = false;
            }
        }
    }

    private boolean observes(RelNode node, RelNode input, boolean isFirstInput) {
        boolean sorted = orderSource(input).orElse(null) instanceof RelNode.Sort;
        if (node instanceof RelNode.Limit) {
            return true;
        } else if (node instanceof RelNode.Aggregate aggregate) {
            return (sorted || aggregate.keys().isEmpty())
                    && aggregate.calls().stream().anyMatch(RelNode.AggregateCall::dependsOnOrder);
        } else if (node instanceof RelNode.Window window) {
            return window.calls().stream()
                    .anyMatch(call ->
                            !call.isOrdered() && (sorted || call.partitionBy().isEmpty()));
        } else if (node instanceof RelNode.DistinctOn distinct) {
            return sorted && distinct.order().isEmpty();
        } else if (node instanceof RelNode.Join) {
            return observed.contains(node) && isFirstInput;
        }
        return observed.contains(node) && !(node instanceof RelNode.Sort);
    }

    /** The operator whose order the rows have, if they have one. */
    private static Optional<RelNode> orderSource(RelNode node) {
        if (node instanceof RelNode.Aggregate
                || node instanceof RelNode.DistinctOn
                || (node instanceof RelNode.SetOperation operation && !operation.isUnion())
                || (node instanceof RelNode.Window window
                        && window.calls().stream()
                                .anyMatch(call ->
                                        call.isOrdered() || !call.partitionBy().isEmpty()))) {
            return Optional.empty();
        }
        if (node instanceof RelNode.Join join && !join.keepsLeftOrder()) {
            // SQL does not promise it, but one DuckDB streams a sorted left side through the join.
            return orderSource(join.left())
                    .filter(source ->
                            source instanceof RelNode.Sort && !join.type().preservesRight() && !join.isAsOf());
        }
        return node instanceof RelNode.Sort
                        || node instanceof RelNode.SetOperation
                        || node.inputs().isEmpty()
                ? Optional.of(node)
                : orderSource(node.inputs().get(0));
    }
}
