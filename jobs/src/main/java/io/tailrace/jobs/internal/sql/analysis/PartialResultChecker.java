package io.tailrace.jobs.internal.sql.analysis;

import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Finds what a {@code partial} stage does that no reader can combine into the answer of one DuckDB. */
final class PartialResultChecker {
    /** Aggregates on which a repeated value has no effect. */
    private static final Set<String> IDEMPOTENT =
            Set.of("min", "max", "bool_and", "bool_or", "bit_and", "bit_or", "first", "last", "any_value", "arbitrary");
    /** Aggregates whose pieces a reader can merge and then deduplicate. */
    private static final Set<String> COLLECTING =
            Set.of("list", "array_agg", "string_agg", "group_concat", "listagg", "bitstring_agg");
    /** Aggregates whose pieces combine if no value is counted on two workers. */
    private static final Set<String> ADDITIVE = Set.of(
            "count",
            "count_star",
            "count_if",
            "countif",
            "sum",
            "sum_no_overflow",
            "fsum",
            "kahan_sum",
            "sumkahan",
            "product",
            "bit_xor",
            "histogram",
            "regr_count",
            Derivation.EXPORTED_STATE);

    private static final Set<String> AVERAGES = Set.of("avg", "mean", "favg");
    private static final Pattern ARG_EXTREME = Pattern.compile("arg_?(min|max)(_null)?|(min|max)_by");

    /**
     * How an operator's rows differ from those of one DuckDB.
     *
     * @param grouped whether a group may have a row on each worker
     * @param limited whether each worker has applied a limit for itself
     * @param aggregates the columns that depend on an aggregate of only some of a group's rows
     */
    private record Pieces(boolean grouped, boolean limited, Set<Integer> aggregates) {
        static final Pieces NONE = new Pieces(false, false, Set.of());

        Pieces and(Pieces other, int offset) {
            Set<Integer> both = new HashSet<>(aggregates);
            other.aggregates.forEach(column -> both.add(offset + column));
            return new Pieces(grouped || other.grouped, limited || other.limited, both);
        }

        long countAmong(Set<Integer> columns) {
            return columns.stream().filter(aggregates::contains).count();
        }
    }

    private final ColocationChecker colocation;
    private final IdentityHashMap<LogicalOperator, Pieces> derived = new IdentityHashMap<>();
    private final Set<String> problems = new LinkedHashSet<>();

    private PartialResultChecker(ColocationChecker colocation) {
        this.colocation = colocation;
    }

    /** @param colocation a checker that has accepted the plan as partial */
    static BoundPlan.Placement check(LogicalOperator plan, ColocationChecker colocation) {
        PartialResultChecker checker = new PartialResultChecker(colocation);
        Pieces pieces = checker.of(plan);
        return new BoundPlan.Placement(
                colocation.of(plan).replicated(), pieces.grouped() || pieces.limited(), List.copyOf(checker.problems));
    }

    private Pieces of(LogicalOperator operator) {
        Pieces pieces = derived.get(operator);
        if (pieces == null) {
            pieces = derive(operator);
            derived.put(operator, pieces);
        }
        return pieces;
    }

    private Pieces derive(LogicalOperator operator) {
        if (operator instanceof LogicalOperator.RowWise rowWise) {
            return rowWise(rowWise);
        } else if (operator instanceof LogicalOperator.Group group) {
            return group(group);
        } else if (operator instanceof LogicalOperator.Limit limit) {
            return limit(limit);
        } else if (operator instanceof LogicalOperator.Filter filter) {
            return condition(of(filter.input()), filter.reads());
        } else if (operator instanceof LogicalOperator.Join join) {
            Pieces left = of(join.left());
            Pieces both = condition(left.and(of(join.right()), join.left().width()), join.reads());
            return join.kind().outputsRightColumns() ? both : left;
        }
        return operator.inputs().stream().map(this::of).reduce(Pieces.NONE, (one, other) -> one.and(other, 0));
    }

    private Pieces rowWise(LogicalOperator.RowWise operator) {
        Pieces input = of(operator.input());
        Set<Integer> aggregates = new HashSet<>();
        for (int column = 0; column < operator.width(); column++) {
            Derivation derivation = operator.derivation(column);
            long read = input.countAmong(derivation.reads());
            if (read > 0) {
                aggregates.add(column);
            }
            if (read > 1 && derivation.function().matches("//?")) {
                problems.add("divides one aggregate by another on each worker, and such ratios cannot be combined. "
                        + "Send both aggregates, and divide after combining them.");
            }
        }
        return new Pieces(input.grouped(), input.limited(), aggregates);
    }

    private Pieces condition(Pieces input, Set<Integer> reads) {
        if (input.countAmong(reads) > 0) {
            problems.add("has a HAVING or another condition on an aggregate, which each worker applies to its own "
                    + "piece of a group. Apply it after combining the pieces.");
        } else if (input.limited()) {
            problems.add("filters or joins rows after each worker has applied its own LIMIT. "
                    + "Do that after combining the pieces.");
        }
        return input;
    }

    private Pieces limit(LogicalOperator.Limit limit) {
        Pieces input = of(limit.input());
        if (!colocation.isPartial(limit)) {
            return input;
        }
        // Ordered by its keys, a group is kept or dropped alike on every worker that matters.
        if (!input.aggregates().isEmpty() && (limit.orderedBy().isEmpty() || input.countAmong(limit.orderedBy()) > 0)) {
            problems.add("has a LIMIT over aggregates, so one worker may drop its piece of a group that another "
                    + "keeps. Apply it after combining the pieces.");
        }
        return new Pieces(input.grouped(), true, input.aggregates());
    }

    private Pieces group(LogicalOperator.Group group) {
        Pieces input = of(group.input());
        if (input.limited() || (input.grouped() && !canRegroup(group, input))) {
            problems.add("aggregates rows that each worker has already grouped or limited for itself. "
                    + "Do that after combining the pieces.");
        }
        if (!colocation.isPartial(group)) {
            return input.limited() ? new Pieces(false, true, Set.of()) : Pieces.NONE;
        }
        group.aggregates().forEach(aggregate -> checkAggregate(group, aggregate));
        return new Pieces(
                true,
                input.limited(),
                IntStream.range(0, group.aggregates().size())
                        .mapToObj(i -> group.groups().size() + i)
                        .collect(Collectors.toSet()));
    }

    /** A sum of pieces is again a piece, and an idempotent aggregate of keys does not see that they repeat. */
    private static boolean canRegroup(LogicalOperator.Group group, Pieces input) {
        return group.groups().stream().allMatch(key -> input.countAmong(key.reads()) == 0)
                && group.aggregates().stream()
                        .allMatch(aggregate -> input.countAmong(aggregate.reads()) > 0
                                ? aggregate.function().equals("sum")
                                : IDEMPOTENT.contains(aggregate.function()));
    }

    private void checkAggregate(LogicalOperator.Group group, Derivation aggregate) {
        String function = aggregate.function();
        if (IDEMPOTENT.contains(function) || COLLECTING.contains(function)) {
            return;
        }
        if (aggregate.distinct() && !seesEachValueOnOneWorker(group, aggregate)) {
            problems.add("computes " + function + "(DISTINCT ...) on each worker, and a value that is on two of them "
                    + "would count twice. Hash the rows by the group or by that value first.");
        } else if (AVERAGES.contains(function)) {
            if (group.aggregates().stream()
                    .noneMatch(other -> other.function().equals("count")
                            && other.distinct() == aggregate.distinct()
                            && other.reads().equals(aggregate.reads()))) {
                problems.add("computes " + function + "() on each worker, and averages cannot be combined without "
                        + "their counts. Send a sum and a count.");
            }
        } else if (ARG_EXTREME.matcher(function).matches()) {
            if (group.aggregates().stream()
                    .noneMatch(other -> other.function().matches("min|max")
                            && aggregate.reads().containsAll(other.reads()))) {
                problems.add("computes " + function + "() on each worker, and a reader cannot choose among the "
                        + "results. Also send the minimum or maximum that each belongs to.");
            }
        } else if (!ADDITIVE.contains(function)) {
            problems.add("computes " + function + "() on each worker, and such results cannot be combined. "
                    + "Hash the rows by the group first, or gather them.");
        }
    }

    private boolean seesEachValueOnOneWorker(LogicalOperator.Group group, Derivation aggregate) {
        Set<Integer> keys = new HashSet<>(group.keys());
        keys.addAll(aggregate.plainArguments());
        return colocation.of(group.input()).colocates(keys);
    }
}
