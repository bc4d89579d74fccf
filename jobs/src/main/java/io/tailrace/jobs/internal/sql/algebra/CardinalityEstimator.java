package io.tailrace.jobs.internal.sql.algebra;

import java.util.Collection;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;

/**
 * Guesses each operator's rows from the tables' row counts and dictionaries, taking joins to follow foreign keys. A guess can
 * be wrong by orders of magnitude, so only speed may depend on it.
 */
public final class CardinalityEstimator {
    private static final double ROWS_OF_A_TABLE_FUNCTION = 10;

    /** A HAVING keeps fewer rows than a WHERE of its form: it looks for outliers, and groups are overestimated. */
    private static final double HAVING_FACTOR = 0.1;

    /** @param selectivity the fraction of its rows that the filters below the operator leave */
    private record Estimate(double rows, double selectivity) {}

    private final ColumnRegistry registry;
    private final IdentityHashMap<RelNode, Estimate> estimates = new IdentityHashMap<>();

    /** The columns of the operators so far that are computed from one column of the same row, and from nothing else. */
    private final Map<RelColumn, RelExpression> functions = new HashMap<>();

    public CardinalityEstimator(ColumnRegistry registry) {
        this.registry = registry;
    }

    public double rows(RelNode node) {
        return of(node).rows();
    }

    /** The fraction of the operator's rows that the filters below it leave. */
    public double selectivity(RelNode node) {
        return of(node).selectivity();
    }

    /** The groups that so many rows form. */
    private double groups(double rows, Collection<RelColumn> keys) {
        return Math.min(rows, keys.stream().mapToDouble(this::values).reduce(1, (one, other) -> one * other));
    }

    /** A function of a column has no more values than that column. */
    private double values(RelColumn column) {
        double most = registry.distinctValues(column);
        RelExpression function = functions.get(column);
        return function != null
                ? groups(most, function.reads())
                : Math.min(most, (double) registry.storedValues(column).orElse(Long.MAX_VALUE));
    }

    private Estimate of(RelNode node) {
        Estimate estimate = estimates.get(node);
        if (estimate == null) {
            Estimate derived = derive(node);
            estimate = new Estimate(Math.max(1, Math.min(derived.rows(), Long.MAX_VALUE)), derived.selectivity());
            estimates.put(node, estimate);
        }
        return estimate;
    }

    private Estimate derive(RelNode node) {
        if (node instanceof RelNode.Scan scan) {
            return new Estimate(scan.table().rows(), 1);
        } else if (node instanceof RelNode.Values values) {
            return new Estimate(values.rows().size(), 1);
        } else if (node instanceof RelNode.Join join) {
            return join(join);
        } else if (node instanceof RelNode.SetOperation operation && operation.isUnion()) {
            double rows = node.inputs().stream().mapToDouble(this::rows).sum();
            return new Estimate(
                    rows,
                    rows
                            / node.inputs().stream()
                                    .mapToDouble(input -> rows(input) / selectivity(input))
                                    .sum());
        }
        Estimate input = of(node.inputs().get(0));
        if (node instanceof RelNode.Filter filter) {
            double fraction = filter.conditions().stream()
                    .mapToDouble(RelExpression::selectivity)
                    .reduce(1, (one, other) -> one * other);
            return reduced(input, isGrouped(filter.input()) ? fraction * HAVING_FACTOR : fraction);
        } else if (node instanceof RelNode.Limit limit) {
            return reduced(input, Math.min(1, limit.rowsNeeded().orElse(Long.MAX_VALUE) / input.rows()));
        } else if (node instanceof RelNode.Aggregate aggregate) {
            return new Estimate(groups(input.rows(), aggregate.keys()), input.selectivity());
        } else if (node instanceof RelNode.DistinctOn distinct) {
            return new Estimate(groups(input.rows(), distinct.keys()), input.selectivity());
        } else if (node instanceof RelNode.TableFunction) {
            return new Estimate(input.rows() * ROWS_OF_A_TABLE_FUNCTION, input.selectivity());
        } else if (node instanceof RelNode.Project project && !project.unnests()) {
            project.computed().forEach((column, value) -> {
                if (!value.isVolatile() && value.reads().size() <= 1) {
                    functions.put(column, value);
                }
            });
        }
        return input;
    }

    private static boolean isGrouped(RelNode node) {
        return node instanceof RelNode.Project project ? isGrouped(project.input()) : node instanceof RelNode.Aggregate;
    }

    private static Estimate reduced(Estimate input, double fraction) {
        return new Estimate(input.rows() * fraction, input.selectivity() * Math.max(fraction, 1 / input.rows()));
    }

    private Estimate join(RelNode.Join join) {
        Estimate left = of(join.left());
        Estimate right = of(join.right());
        double keys = join.conditions().stream()
                .flatMap(condition -> condition.equality().stream())
                .mapToDouble(sides ->
                        Math.min(registry.distinctValues(sides.left()), registry.distinctValues(sides.right())))
                .max()
                .orElse(0);
        double pairs = left.rows() * right.rows();
        double matches = keys == 0
                ? pairs * (join.conditions().isEmpty() ? 1 : 0.4)
                : Math.min(
                        Math.max(left.rows(), right.rows()),
                        Math.max(pairs / keys, left.rows() * right.selectivity() * left.selectivity()));
        return switch (join.type()) {
            case INNER -> new Estimate(join.isAsOf() ? left.rows() : matches, left.selectivity() * right.selectivity());
            case LEFT -> new Estimate(Math.max(matches, left.rows()), left.selectivity());
            case RIGHT -> new Estimate(Math.max(matches, right.rows()), right.selectivity());
            case FULL -> new Estimate(Math.max(matches, left.rows() + right.rows()), 1);
            case SEMI -> reduced(left, right.selectivity());
            case RIGHT_SEMI -> reduced(right, left.selectivity());
            case RIGHT_ANTI -> right;
            case ANTI, MARK, SINGLE -> left;
        };
    }
}
