package io.tailrace.jobs.internal.sql.analysis;

import io.tailrace.jobs.internal.sql.analysis.LogicalOperator.Equality;
import io.tailrace.jobs.internal.sql.script.Directive;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Checks that a statement would itself drop every row that a runtime filter keeps from it. */
final class RuntimeFilterChecker {
    private final Function<String, Relation> relations;
    private final Map<Integer, LogicalOperator.Join> correlatedJoins = new HashMap<>();

    /** A column of a stage. */
    private record Origin(String stage, String column) {}

    /** A row whose value in this column is not one of the origin's is dropped by a later join. */
    private record Guard(int column, Origin origin) {}

    RuntimeFilterChecker(Function<String, Relation> relations) {
        this.relations = relations;
    }

    void check(LogicalOperator root) {
        index(root);
        check(root, Set.of());
    }

    private void index(LogicalOperator operator) {
        if (operator instanceof LogicalOperator.Join join) {
            join.correlation().ifPresent(correlation -> correlatedJoins.put(correlation.join(), join));
        }
        operator.inputs().forEach(this::index);
    }

    private void check(LogicalOperator operator, Set<Guard> guards) {
        if (operator instanceof LogicalOperator.Scan scan) {
            for (Directive.Filter filter : relations.apply(scan.relation()).filters()) {
                Origin origin = new Origin(filter.stage(), filter.stageColumn());
                if (!guards.contains(new Guard(scan.names().indexOf(filter.column()), origin))) {
                    throw new UnsoundPlanException("reads '" + scan.relation()
                            + "' without an inner or semi join of its "
                            + filter.column() + " to " + origin.stage() + "." + origin.column()
                            + ", so the filter on line " + filter.location().line()
                            + " could change its answer. Remove that filter.");
                }
            }
        } else if (operator instanceof LogicalOperator.RowWise rowWise) {
            check(rowWise.input(), project(guards, rowWise.copies()));
        } else if (operator instanceof LogicalOperator.Group group) {
            Set<Guard> onKeys = project(guards, group.copies());
            onKeys.removeIf(guard -> !group.keys().contains(guard.column()));
            check(group.input(), onKeys);
        } else if (operator instanceof LogicalOperator.Nondeterministic
                || operator instanceof LogicalOperator.Filter
                || operator instanceof LogicalOperator.Union) {
            operator.inputs().forEach(input -> check(input, guards));
        } else if (operator instanceof LogicalOperator.Join join) {
            checkJoin(join, guards);
        } else {
            operator.inputs().forEach(input -> check(input, Set.of()));
        }
    }

    private static Set<Guard> project(Set<Guard> guards, Map<Integer, Integer> copies) {
        return guards.stream()
                .filter(guard -> copies.containsKey(guard.column()))
                .map(guard -> new Guard(Objects.requireNonNull(copies.get(guard.column())), guard.origin()))
                .collect(Collectors.toCollection(HashSet::new));
    }

    private void checkJoin(LogicalOperator.Join join, Set<Guard> guards) {
        int offset = join.left().width();
        JoinKind kind = join.kind();
        Set<Guard> left = new HashSet<>();
        Set<Guard> right = new HashSet<>();
        for (Guard guard : guards) {
            if (guard.column() < offset && !kind.preservesRight()) {
                left.add(guard);
            } else if (guard.column() >= offset && !kind.preservesLeft()) {
                right.add(new Guard(guard.column() - offset, guard.origin()));
            }
        }
        for (Equality equality : join.equalities()) {
            if (kind == JoinKind.INNER || kind == JoinKind.SEMI || kind == JoinKind.RIGHT) {
                origins(join.right(), equality.right()).forEach(origin -> left.add(new Guard(equality.left(), origin)));
            }
            if (kind == JoinKind.INNER || kind == JoinKind.SEMI || kind == JoinKind.ANTI) {
                origins(join.left(), equality.left()).forEach(origin -> right.add(new Guard(equality.right(), origin)));
            }
        }
        check(join.left(), left);
        check(join.right(), right);
    }

    /** The stages' columns that have each value of this column, nulls included. */
    private Set<Origin> origins(LogicalOperator operator, int column) {
        if (operator instanceof LogicalOperator.Scan scan) {
            return Set.of(new Origin(scan.relation(), scan.names().get(column)));
        } else if (operator instanceof LogicalOperator.RowWise rowWise) {
            return origins(rowWise.input(), rowWise.copies(), column);
        } else if (operator instanceof LogicalOperator.Group group) {
            return origins(group.input(), group.copies(), column);
        } else if (operator instanceof LogicalOperator.Unary unary) {
            return origins(unary.input(), column);
        } else if (operator instanceof LogicalOperator.Correlated values) {
            LogicalOperator.Join join = Objects.requireNonNull(correlatedJoins.get(values.join()));
            return origins(join.left(), join.correlation().orElseThrow().copies(), column);
        } else if (operator instanceof LogicalOperator.Join join) {
            int offset = join.left().width();
            if (column < offset && !join.kind().preservesRight()) {
                return origins(join.left(), column);
            } else if (column >= offset && !join.kind().preservesLeft()) {
                return origins(join.right(), column - offset);
            }
        }
        return Set.of();
    }

    private Set<Origin> origins(LogicalOperator input, Map<Integer, Integer> copies, int column) {
        Integer copied = copies.get(column);
        return copied == null ? Set.of() : origins(input, copied);
    }
}
