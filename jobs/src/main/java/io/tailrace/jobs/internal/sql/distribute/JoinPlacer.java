package io.tailrace.jobs.internal.sql.distribute;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.sql.algebra.CardinalityEstimator;
import io.tailrace.jobs.internal.sql.algebra.ColumnRegistry;
import io.tailrace.jobs.internal.sql.algebra.JoinType;
import io.tailrace.jobs.internal.sql.algebra.OrderAnalysis;
import io.tailrace.jobs.internal.sql.algebra.RelColumn;
import io.tailrace.jobs.internal.sql.algebra.RelExpression;
import io.tailrace.jobs.internal.sql.algebra.RelNode;
import io.tailrace.jobs.internal.sql.distribute.JoinKeys.KeyPair;
import io.tailrace.jobs.internal.sql.distribute.PlacedRows.Origin;
import io.tailrace.jobs.internal.sql.distribute.PlacedRows.Spread;
import io.tailrace.jobs.internal.sql.plan.GeneratedJob;
import io.tailrace.jobs.internal.sql.script.ExchangeClause.Routing;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Brings a join's matching rows together in the cheapest way. Costs are in bytes moved. */
final class JoinPlacer {
    /** To put a row into a hash table, which every worker does with a broadcast, costs as much as to move so many bytes. */
    private static final double BUILD_COST = 64;

    /** As a multiple of a small table: the most rows that a join of such tables can have, if every worker is to compute it. */
    private static final double MAX_REPEATED_ROWS = 20;

    private static final double MAX_FILTER_SELECTIVITY = 0.5;

    /** About twice what a runtime filter holds well, since estimates are more often too high. */
    private static final double MAX_FILTER_KEYS = 4e6;

    private static final double MAX_NESTED_LOOP_ROWS = 100;

    /** As a fraction of the mean: how many more of a join's rows one worker may get. */
    private static final double MAX_IMBALANCE = 0.25;

    private final ColumnRegistry registry;
    private final PlannerLimits limits;
    private final StageWriter stages;
    private final CardinalityEstimator estimates;
    private final OrderAnalysis order;
    private final HotKeyFinder hotKeys;
    private final Set<Integer> oversizedJoins;
    private int joins;
    private boolean hasLargeRangeJoin;

    /** The keys to hash by, and the sides that are not hashed by them yet. */
    private record Shuffle(List<KeyPair> keys, boolean movesLeft, boolean movesRight) {}

    JoinPlacer(
            ColumnRegistry registry,
            PlannerLimits limits,
            StageWriter stages,
            CardinalityEstimator estimates,
            OrderAnalysis order,
            HotKeyFinder hotKeys,
            Set<Integer> oversizedJoins) {
        this.registry = registry;
        this.limits = limits;
        this.stages = stages;
        this.estimates = estimates;
        this.order = order;
        this.hotKeys = hotKeys;
        this.oversizedJoins = oversizedJoins;
    }

    PlacedRows place(RelNode.Join join, PlacedRows left, PlacedRows right, Set<RelColumn> needed) {
        hasLargeRangeJoin |= !join.conditions().isEmpty()
                && join.conditions().stream()
                        .allMatch(condition -> condition.equality().isEmpty())
                && Math.min(left.estimatedRows(), right.estimatedRows()) > MAX_NESTED_LOOP_ROWS;
        Choice choice = isBetterFlipped(join, left, right)
                ? new Choice(join.flipped(), joins++, right, left)
                : new Choice(join, joins++, left, right);
        return choice.place(needed);
    }

    /** DuckDB may build on all of a large table because its rows are narrow. A smaller, selective side can filter it instead. */
    private boolean isBetterFlipped(RelNode.Join join, PlacedRows left, PlacedRows right) {
        return join.type() == JoinType.INNER
                && !join.isAsOf()
                && !order.mustKeepOrder(join)
                && right.isSpread()
                && left.estimatedRows() < right.estimatedRows()
                && estimates.selectivity(join.left()) <= MAX_FILTER_SELECTIVITY
                && estimates.selectivity(join.right()) > MAX_FILTER_SELECTIVITY;
    }

    boolean hasLargeRangeJoin() {
        return hasLargeRangeJoin;
    }

    /** Whether the operator's rows are few for certain, and the same wherever they are computed. */
    boolean isRepeatable(RelNode node) {
        return maxRepeatedRows(node) <= limits.smallRows() * MAX_REPEATED_ROWS;
    }

    private double maxRepeatedRows(RelNode node) {
        Stream<RelExpression> expressions;
        double rows = 1;
        if (node instanceof RelNode.Scan scan && limits.isSmall(scan.table())) {
            return Math.max(1, scan.table().rows());
        } else if (node instanceof RelNode.Values values) {
            expressions = values.rows().stream().flatMap(List::stream);
            rows = values.rows().size();
        } else if (node instanceof RelNode.Filter filter) {
            expressions = filter.conditions().stream();
        } else if (node instanceof RelNode.Project project && !project.unnests()) {
            expressions = project.computed().values().stream();
        } else if (node instanceof RelNode.Join join && !join.isAsOf()) {
            expressions = join.conditions().stream().map(RelNode.JoinCondition::whole);
        } else if (node instanceof RelNode.CteScan) {
            expressions = Stream.of();
        } else {
            return Double.POSITIVE_INFINITY;
        }
        return expressions.anyMatch(RelExpression::isVolatile)
                ? Double.POSITIVE_INFINITY
                : node.inputs().stream().mapToDouble(this::maxRepeatedRows).reduce(rows, (one, other) -> one * other);
    }

    private double bytes(PlacedRows rows) {
        return rows.estimatedRows()
                * Math.max(1, rows.columns().stream().mapToInt(registry::bytes).sum());
    }

    /** The placing of one join. */
    private final class Choice {
        private final RelNode.Join join;
        private final JoinType type;
        private final int number;
        private final List<String> conditions = new ArrayList<>();
        private final JoinKeys keys;

        private PlacedRows left;
        private PlacedRows right;

        Choice(RelNode.Join join, int number, PlacedRows left, PlacedRows right) {
            this.join = join;
            this.type = join.type();
            this.number = number;
            this.left = left;
            this.right = right;
            this.keys = new JoinKeys(join, registry);
            join.conditions()
                    .forEach(condition -> conditions.add(condition.whole().toString()));
        }

        PlacedRows place(Set<RelColumn> needed) {
            boolean keepsOrder = order.mustKeepOrder(join);
            if (order.mustKeepWrittenOrder(join) && !left.isSpread()) {
                right = stages.gatherFor("a join whose other side is in order", right, false);
            }
            if (!left.isSpread() && !right.isSpread()) {
                if (keepsOrder
                        || estimates.rows(join) < limits.smallRows() * MAX_REPEATED_ROWS
                        || left.estimatedRows() < limits.workers()
                        || type.preservesRight()) {
                    return joined(needed, Spread.ON_ONE_WORKER);
                }
                left = stages.roundRobin(left, "to spread a join that gives many rows");
            }
            boolean mayCopyRight = !type.preservesRight();
            boolean mayCopyLeft = !type.preservesLeft() && !join.isAsOf();
            if (mayCopyRight && left.isSpread() && isEverywhere(join.right(), right)) {
                return withCopiesOfRight(needed);
            } else if (mayCopyLeft && right.isSpread() && isEverywhere(join.left(), left)) {
                return joined(needed, right.spread().unordered());
            }
            List<String> overKeys = keys.find();
            Optional<Shuffle> shuffle = cheapestShuffle();
            double shuffled = shuffle.map(this::cost).orElse(Double.MAX_VALUE);
            double copyRight = mayCopyRight && left.isSpread()
                    ? broadcastCost(right, shuffle.isPresent())
                    : Double.POSITIVE_INFINITY;
            double copyLeft = mayCopyLeft && right.isSpread()
                    ? broadcastCost(left, shuffle.isPresent())
                    : Double.POSITIVE_INFINITY;
            if (Double.isFinite(copyRight) && (keepsOrder || (copyRight < shuffled && copyRight <= copyLeft))) {
                right = broadcast(right, shuffle.isPresent());
                return withCopiesOfRight(needed);
            } else if (copyLeft < shuffled) {
                left = broadcast(left, shuffle.isPresent());
                return joined(needed, right.spread().unordered());
            } else if (shuffle.isPresent()) {
                conditions.clear();
                conditions.addAll(overKeys);
                return shuffle(shuffle.get(), needed);
            }
            String operator = "a join that has no equality to hash by";
            left = stages.gatherFor(operator, left, false);
            right = stages.gatherFor(operator, right, false);
            return joined(needed, Spread.ON_ONE_WORKER);
        }

        private boolean isEverywhere(RelNode side, PlacedRows rows) {
            return !rows.isSpread()
                    && isRepeatable(side)
                    && bytes(rows.estimatedAt(maxRepeatedRows(side))) <= limits.broadcastBytes();
        }

        private PlacedRows withCopiesOfRight(Set<RelColumn> needed) {
            return joined(
                    needed,
                    join.keepsLeftOrder() ? left.spread() : left.spread().unordered());
        }

        private double broadcastCost(PlacedRows side, boolean hasAlternative) {
            return hasAlternative && (oversizedJoins.contains(number) || bytes(side) > limits.broadcastBytes())
                    ? Double.POSITIVE_INFINITY
                    : bytes(side) * limits.workers() + side.estimatedRows() * BUILD_COST * (limits.workers() - 1);
        }

        private PlacedRows broadcast(PlacedRows side, boolean hasAlternative) {
            GeneratedJob.StageNote note = StageWriter.note(
                    side,
                    hasAlternative ? "the small side of a join" : "a side of a join that has no equality to hash by");
            return stages.broadcast(side, hasAlternative ? note.measured(number, limits.broadcastBytes()) : note);
        }

        private Optional<Shuffle> cheapestShuffle() {
            List<List<KeyPair>> candidates = new ArrayList<>(existingKeys(left, KeyPair::left));
            candidates.addAll(existingKeys(right, KeyPair::right));
            Set<RelColumn> used = new HashSet<>();
            candidates.add(keys.pairs().stream()
                    .filter(pair -> used.add(pair.left()) && used.add(pair.right()))
                    .toList());
            return candidates.stream()
                    .filter(pairs -> !pairs.isEmpty()
                            && pairs.stream()
                                            .flatMap(pair -> Stream.of(pair.left(), pair.right()))
                                            .distinct()
                                            .count()
                                    == 2L * pairs.size())
                    .map(pairs -> new Shuffle(
                            pairs,
                            !isHashedBy(left, pairs, KeyPair::left),
                            !isHashedBy(right, pairs, KeyPair::right) || keys.replicatesNulls()))
                    .min(Comparator.comparingDouble(this::cost));
        }

        /** The lists of the join's keys by which a side is hashed already. */
        private List<List<KeyPair>> existingKeys(PlacedRows side, Function<KeyPair, RelColumn> column) {
            List<RelColumn> columns = keys.pairs().stream().map(column).toList();
            return side.spread().hashKeys().stream()
                    .flatMap(key -> key.among(columns).stream())
                    .map(found -> found.stream()
                            .map(part -> keys.pairs().get(columns.indexOf(part)))
                            .toList())
                    .toList();
        }

        private boolean isHashedBy(PlacedRows side, List<KeyPair> pairs, Function<KeyPair, RelColumn> column) {
            return side.spread().hashKeys().stream()
                    .anyMatch(key -> key.parts().size() == pairs.size()
                            && (key.nullsTogether() || pairs.stream().noneMatch(KeyPair::nullsMatch))
                            && IntStream.range(0, pairs.size())
                                    .allMatch(i -> key.parts().get(i).contains(column.apply(pairs.get(i)))));
        }

        private double cost(Shuffle shuffle) {
            return (shuffle.movesLeft() ? bytes(left) : 0) + (shuffle.movesRight() ? bytes(right) : 0);
        }

        private PlacedRows shuffle(Shuffle shuffle, Set<RelColumn> needed) {
            List<RelColumn> leftKeys =
                    shuffle.keys().stream().map(KeyPair::left).toList();
            List<RelColumn> rightKeys =
                    shuffle.keys().stream().map(KeyPair::right).toList();
            left = left.adding(keys.computedOn(KeyPair::left));
            right = right.adding(keys.computedOn(KeyPair::right));
            Optional<String> hotLeft = Optional.empty();
            Optional<String> hotRight = Optional.empty();
            if (shuffle.movesLeft() && !type.preservesRight() && !keys.replicatesNulls()) {
                hotLeft = findHotKeys(join.left(), left, leftKeys);
            } else if (shuffle.movesLeft() && !type.preservesLeft()) {
                left = thinned(join.left(), left, KeyPair::left, type.outputsLeft());
            }
            if (hotLeft.isEmpty() && shuffle.movesRight() && !type.preservesLeft() && !join.isAsOf()) {
                hotRight = findHotKeys(join.right(), right, rightKeys);
            } else if (hotLeft.isEmpty() && shuffle.movesRight() && !type.preservesRight()) {
                right = thinned(join.right(), right, KeyPair::right, type.outputsRight());
            }
            String reason = oversizedJoins.contains(number)
                    ? "for a join whose small side proved too large to broadcast"
                    : "for a join of two large sides";
            GeneratedJob.StageNote leftNote = StageWriter.note(left, reason);
            GeneratedJob.StageNote rightNote = StageWriter.note(right, reason);
            String hot = hotLeft.orElse(hotRight.orElse(""));
            if (keys.replicatesNulls()) {
                rightNote = rightNote.routed(Routing.REPLICATE_NULLS, "");
            } else if (!hot.isEmpty()) {
                leftNote = leftNote.routed(
                        hotLeft.isPresent() ? Routing.SPREAD_HOT_KEYS : Routing.REPLICATE_HOT_KEYS, hot);
                rightNote = rightNote.routed(
                        hotLeft.isPresent() ? Routing.REPLICATE_HOT_KEYS : Routing.SPREAD_HOT_KEYS, hot);
            }
            boolean movesLeft = shuffle.movesLeft() || !hot.isEmpty();
            boolean movesRight = shuffle.movesRight() || !hot.isEmpty();
            if (movesRight) {
                right = stages.hash(right, rightKeys, rightNote, Optional.empty());
            } else if (movesLeft && isWorthFiltering() && left.estimatedRows() >= limits.smallRows()) {
                // Only a stage can build a filter. Its rows are hashed already, so they stay on their worker.
                right = stages.hash(right, rightKeys, "to build a runtime filter for the other side of a join");
                movesRight = true;
            }
            if (movesLeft) {
                left = stages.hash(left, leftKeys, leftNote, movesRight ? filter(shuffle.keys()) : Optional.empty());
            }
            List<HashKey> hashKeys = new ArrayList<>();
            if (type.outputsLeft()) {
                left.spread()
                        .hashKeys()
                        .forEach(key -> hashKeys.add(type.preservesRight() ? key.withNullPadding() : key));
            }
            if (type.outputsRight()) {
                right.spread()
                        .hashKeys()
                        .forEach(key ->
                                hashKeys.add(type.preservesLeft() || join.isAsOf() ? key.withNullPadding() : key));
            }
            return joined(needed, new Spread(true, hashKeys, false));
        }

        /** A sample takes time, and a side that is small beside the other cannot overload a worker whatever its keys. */
        private Optional<String> findHotKeys(RelNode side, PlacedRows rows, List<RelColumn> columns) {
            double mean = (left.estimatedRows() + right.estimatedRows()) / limits.workers();
            return rows.estimatedRows() < mean * MAX_IMBALANCE
                    ? Optional.empty()
                    : hotKeys.find(side, rows, columns, keys.computed());
        }

        /**
         * Drops rows that cannot change the result, from a side whose hot keys cannot be dealt out because the other side is
         * preserved: null keys that match nothing, and the repeats of a hot key where only its presence counts.
         */
        private PlacedRows thinned(
                RelNode side, PlacedRows rows, Function<KeyPair, RelColumn> column, boolean isOutput) {
            rows = rows.filtered(keys.pairs().stream()
                    .filter(pair -> !pair.nullsMatch() && type != JoinType.MARK)
                    .map(column)
                    .map(key -> RelExpression.of(key + " IS NOT NULL", List.of(key)))
                    .toList());
            List<RelColumn> columns =
                    keys.pairs().stream().map(column).distinct().toList();
            return isOutput
                            || keys.pairs().size() < conditions.size()
                            || findHotKeys(side, rows, columns).isEmpty()
                    ? rows
                    : rows.selecting(columns, Map.of(), " GROUP BY " + PlacedRows.list(columns))
                            .asPartial("distinct", rows.estimatedRows());
        }

        /** Left rows with no match need not be sent, if the join drops them and the right side has few of its keys left. */
        private boolean isWorthFiltering() {
            return !join.isAsOf()
                    && (!type.preservesLeft() || type == JoinType.SEMI)
                    && estimates.selectivity(join.right()) <= MAX_FILTER_SELECTIVITY
                    && right.estimatedRows() <= Math.min(MAX_FILTER_KEYS, left.estimatedRows() * 2);
        }

        private Optional<StageWriter.KeyFilter> filter(List<KeyPair> pairs) {
            return pairs.stream()
                    .max(Comparator.comparingDouble(pair -> registry.distinctValues(pair.right())))
                    .filter(pair -> isWorthFiltering())
                    .map(pair -> new StageWriter.KeyFilter(pair.left(), right, pair.right()));
        }

        private PlacedRows joined(Set<RelColumn> needed, Spread spread) {
            String from = conditions.isEmpty()
                    ? left.relation() + " CROSS JOIN " + right.relation()
                    : left.relation() + (join.isAsOf() ? " ASOF " : " ") + type.keyword() + " " + right.relation()
                            + conditions.stream().collect(joining(") AND (", " ON (", ")"));
            List<RelColumn> columns = new ArrayList<>(type.outputsLeft() ? left.columns() : List.of());
            columns.addAll(type.outputsRight() ? right.columns() : List.of());
            String table = (type.outputsLeft() ? left : right).origin().table();
            Origin origin = new Origin(
                    "join_" + left.origin().table() + "_" + right.origin().table(), table, 1, false);
            PlacedRows rows = PlacedRows.of("(" + from + ")", columns, withEqualColumns(spread), origin)
                    .keeping(needed);
            return join.mark()
                    .map(mark -> rows.adding(Map.of(mark, "__mark_join_marker")))
                    .orElse(rows);
        }

        /** After an inner join, rows that are hashed by a column are also hashed by the one that equals it. */
        private Spread withEqualColumns(Spread spread) {
            if (type != JoinType.INNER || join.isAsOf()) {
                return spread;
            }
            for (RelNode.JoinCondition condition : join.conditions()) {
                List<RelColumn> equal = condition.equality().stream()
                        .flatMap(sides -> Stream.of(sides.left(), sides.right()))
                        .flatMap(side -> side.column().stream())
                        .toList();
                spread = spread.map(column -> equal.contains(column) ? equal.stream() : Stream.of(column));
            }
            return spread;
        }
    }
}
