package io.tailrace.jobs.internal.sql.analysis;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.sql.analysis.LogicalOperator.Correlation;
import io.tailrace.jobs.internal.sql.analysis.LogicalOperator.Equality;
import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import io.tailrace.jobs.internal.sql.script.ExchangeClause.Routing;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Derives how each operator's rows are distributed, and refuses an operator that needs rows which may be on different
 * workers.
 *
 * <p>A correlated subquery is evaluated for the values that a worker's own outer rows hold. Those values are treated
 * as a key under a rule that holds within that one join: whatever is grouped or joined by all of them stays with the
 * outer rows that asked for it.
 */
final class ColocationChecker {
    private final Function<String, Relation> relations;
    private final boolean partial;
    private final BooleanSupplier partialWouldHelp;
    private final Set<LogicalOperator> partialOperators = Collections.newSetFromMap(new IdentityHashMap<>());
    private final Map<Integer, Distribution> correlated = new HashMap<>();
    private final IdentityHashMap<LogicalOperator, Distribution> derived = new IdentityHashMap<>();

    /** @param partialWouldHelp asked only for a refusal: whether to suggest {@code partial} */
    ColocationChecker(Function<String, Relation> relations, boolean partial, BooleanSupplier partialWouldHelp) {
        this.relations = relations;
        this.partial = partial;
        this.partialWouldHelp = partialWouldHelp;
    }

    /** Whether an operator that has been checked gives a piece on each worker, which only {@code partial} allows. */
    boolean isPartial(LogicalOperator operator) {
        return partialOperators.contains(operator);
    }

    Distribution of(LogicalOperator operator) {
        Distribution rows = derived.get(operator);
        if (rows == null) {
            rows = derive(operator);
            derived.put(operator, rows);
        }
        return rows;
    }

    private Distribution derive(LogicalOperator operator) {
        if (operator instanceof LogicalOperator.Scan scan) {
            return scan(scan);
        } else if (operator instanceof LogicalOperator.Constant) {
            return Distribution.CONSTANT;
        } else if (operator instanceof LogicalOperator.Correlated values) {
            return Objects.requireNonNull(correlated.get(values.join()));
        } else if (operator instanceof LogicalOperator.RowWise rowWise) {
            return of(rowWise.input()).project(rowWise.copies());
        } else if (operator instanceof LogicalOperator.Filter filter) {
            return of(filter.input());
        } else if (operator instanceof LogicalOperator.Nondeterministic marked) {
            return nondeterministic(marked);
        } else if (operator instanceof LogicalOperator.Group group) {
            return group(group);
        } else if (operator instanceof LogicalOperator.Window window) {
            Distribution rows = of(window.input());
            if (!rows.colocates(window.keys())) {
                throw notColocated(window.verb(), window.input(), window.keys(), "");
            }
            return rows;
        } else if (operator instanceof LogicalOperator.Limit limit) {
            return limit(limit);
        } else if (operator instanceof LogicalOperator.Union union) {
            return union(union);
        }
        LogicalOperator.Join join = (LogicalOperator.Join) operator;
        return partlyReplicatedJoin(join).orElseGet(() -> join(join));
    }

    private Distribution scan(LogicalOperator.Scan scan) {
        Relation relation = relations.apply(scan.relation());
        ExchangeClause clause = relation.clause().orElse(null);
        if (clause == null) {
            return new Distribution(false, List.of(), Set.of("table '" + relation.name() + "' (shared out)"));
        }
        List<PartitioningProperty> partitionings =
                clause.gathers() ? List.of(PartitioningProperty.GATHERED) : List.of();
        String how = clause.toString();
        if (clause.routing().replicatesSome()) {
            throw new UnsoundPlanException(
                    "reads '" + relation.name() + "', some of whose rows are on every worker, outside their join.");
        } else if (clause.kind() == ExchangeClause.Kind.HASH) {
            how += " of " + hashKinds(relation);
            partitionings =
                    clause.routing() == Routing.PLAIN ? hashKey(scan).stream().toList() : List.of();
        }
        return new Distribution(
                clause.kind() == ExchangeClause.Kind.BROADCAST,
                partitionings,
                Set.of("'" + relation.name() + "' (" + how + ")"));
    }

    private static String hashKinds(Relation relation) {
        return relation.clause().orElseThrow().columns().stream()
                .map(key -> relation.column(key).flatMap(SqlColumn::hashKind).orElseThrow())
                .collect(joining(", "));
    }

    /** The key of the hashed stage that the operator reads row by row, whatever that stage's routing. */
    private Optional<PartitioningProperty> hashKey(LogicalOperator operator) {
        if (operator instanceof LogicalOperator.RowWise rowWise) {
            return hashKey(rowWise.input()).flatMap(key -> key.project(rowWise.copies()));
        } else if (!(operator instanceof LogicalOperator.Scan scan)) {
            return hashKey(operator.inputs().get(0));
        } else {
            Relation relation = relations.apply(scan.relation());
            List<String> columns = relation.clause().orElseThrow().columns();
            List<Set<Integer>> key = columns.stream()
                    .map(column -> Set.of(scan.names().indexOf(column)))
                    .toList();
            return Optional.of(new PartitioningProperty("hash of " + hashKinds(relation), key, true))
                    .filter(all -> scan.names().containsAll(columns));
        }
    }

    /** The exchange of the stage that the operator reads row by row, if its routing is not the plain one. */
    private Optional<ExchangeClause> routed(LogicalOperator operator) {
        if (operator instanceof LogicalOperator.Scan scan) {
            return relations.apply(scan.relation()).clause().filter(clause -> clause.routing() != Routing.PLAIN);
        }
        return operator instanceof LogicalOperator.RowWise || operator instanceof LogicalOperator.Filter
                ? routed(operator.inputs().get(0))
                : Optional.empty();
    }

    /** Checks a join of which one side sends some of its rows to every worker, if this is one. */
    private Optional<Distribution> partlyReplicatedJoin(LogicalOperator.Join join) {
        Optional<ExchangeClause> onRight =
                routed(join.right()).filter(clause -> clause.routing().replicatesSome());
        ExchangeClause copied = onRight.or(() ->
                        routed(join.left()).filter(clause -> clause.routing().replicatesSome()))
                .orElse(null);
        if (copied == null) {
            return Optional.empty();
        }
        LogicalOperator other = onRight.isPresent() ? join.left() : join.right();
        JoinKind kind = join.kind();
        Distribution rows = of(other);
        boolean sound;
        if (copied.routing() == Routing.REPLICATE_NULLS) {
            sound = onRight.isPresent()
                    && kind == JoinKind.MARK
                    && join.reads().size() == 2
                    && hashKey(join.right())
                            .filter(right -> rows.partitionings().stream()
                                    .anyMatch(left -> left.isCopartitionedWith(right, join.equalities())))
                            .isPresent();
        } else {
            sound = !(onRight.isPresent() ? kind.preservesRight() : kind.preservesLeft())
                    && routed(other)
                            .filter(dealt -> dealt.routing() == Routing.SPREAD_HOT_KEYS
                                    && dealt.hotKeys().equals(copied.hotKeys()))
                            .isPresent()
                    && hashKey(join.left())
                            .flatMap(left -> hashKey(join.right())
                                    .filter(right -> left.isCopartitionedWith(right, colocatingEqualities(join))))
                            .isPresent();
        }
        if (!sound || join.correlation().isPresent()) {
            throw new UnsoundPlanException("has " + kind.phrase() + " whose sides are not routed to match.");
        }
        return Optional.of(rows);
    }

    /** IN is null rather than false if the right side has a null anywhere, so its own comparison colocates nothing. */
    private static List<Equality> colocatingEqualities(LogicalOperator.Join join) {
        return join.equalities().stream()
                .filter(equality -> join.kind() != JoinKind.MARK || equality.nullsMatch())
                .toList();
    }

    private Distribution nondeterministic(LogicalOperator.Nondeterministic operator) {
        if (routed(operator.input())
                .filter(clause -> clause.routing().replicatesSome())
                .isPresent()) {
            throw new UnsoundPlanException("applies " + operator.what()
                    + " to rows of which every worker has a copy, and might get another result.");
        }
        Distribution rows = of(operator.input());
        if (rows.replicated()) {
            throw new UnsoundPlanException(
                    "applies " + operator.what() + " to " + rows + ", of which each worker has a copy and might "
                            + "get another result. Do that in a stage of its own, with '-- exchange: broadcast'.");
        }
        return rows;
    }

    private Distribution group(LogicalOperator.Group group) {
        Distribution rows = of(group.input());
        // An aggregate with no key outputs a row even on the workers that have none.
        boolean rowFromNothing = group.keys().isEmpty() && !rows.replicated();
        if (rows.colocates(group.keys()) && !rowFromNothing) {
            return rows.project(group.copies());
        } else if (partial) {
            partialOperators.add(group);
            return rows.with(List.of());
        } else if (rows.isGathered()) {
            throw new UnsoundPlanException(
                    group.verb() + " " + rows + ", which only worker 0 has, beside rows that every worker "
                            + "has. Do that in a stage of its own, with '-- exchange: broadcast'.");
        }
        throw notColocated(group.verb(), group.input(), group.keys(), partialAdvice());
    }

    private Distribution limit(LogicalOperator.Limit limit) {
        Distribution rows = of(limit.input());
        if (rows.colocates(Set.of())) {
            return rows;
        } else if (partial && !limit.skips()) {
            partialOperators.add(limit);
            return rows;
        } else if (limit.skips()) {
            throw new UnsoundPlanException(
                    "has an OFFSET over " + rows + ", which each worker would skip for itself. Skip rows "
                            + "after an '-- exchange: merge(...)' or '-- exchange: gather'.");
        }
        throw notColocated(limit.verb(), limit.input(), Set.of(), partialAdvice());
    }

    private String partialAdvice() {
        return partialWouldHelp.getAsBoolean()
                ? ", or mark this stage '-- partial' and combine the workers' pieces in a later one"
                : "";
    }

    private UnsoundPlanException notColocated(String verb, LogicalOperator input, Set<Integer> keys, String otherwise) {
        Distribution rows = of(input);
        boolean hasNullPadding = rows.partitionings().stream()
                .anyMatch(partitioning ->
                        new PartitioningProperty(partitioning.rule(), partitioning.key(), true).colocates(keys));
        return new UnsoundPlanException(verb + " the rows of " + rows + ", but those that it needs together"
                + (hasNullPadding ? ", for which an outer join makes null keys," : "")
                + " may be on different workers. Send them through a stage with '-- exchange: "
                + (keys.isEmpty() ? "gather" : hash(input, keys)) + "' first" + otherwise + ".");
    }

    private static String hash(LogicalOperator rows, Collection<Integer> keys) {
        return keys.stream().map(rows.names()::get).collect(joining(", ", "hash(", ")"));
    }

    private Distribution union(LogicalOperator.Union union) {
        return union.inputs().stream()
                .filter(input -> !(input instanceof LogicalOperator.Constant constant && constant.empty()))
                .map(this::of)
                .reduce(ColocationChecker::union)
                .orElse(Distribution.CONSTANT);
    }

    private static Distribution union(Distribution one, Distribution other) {
        if (one.replicated() != other.replicated()) {
            throw new UnsoundPlanException("has a UNION in which every worker would add its own copy of "
                    + (one.replicated() ? one : other)
                    + ". Send those rows through a stage with '-- exchange: gather' or '-- exchange: round-robin'.");
        }
        return one.and(other)
                .with(one.partitionings().stream()
                        .flatMap(leftKey -> other.partitionings().stream()
                                .flatMap(rightKey -> leftKey.sharedWith(rightKey).stream()))
                        .toList());
    }

    private Distribution join(LogicalOperator.Join join) {
        Distribution left = join.correlation().isPresent()
                ? correlate(of(join.left()), join.correlation().get())
                : of(join.left());
        Distribution right = of(join.right());
        JoinKind kind = join.kind();
        if (left.replicated() != right.replicated()) {
            if (left.replicated() ? kind.preservesLeft() : kind.preservesRight()) {
                throw new UnsoundPlanException(
                        "has " + kind.phrase() + " that preserves " + (left.replicated() ? left : right)
                                + ", of which each worker has a copy but only some of the matches in "
                                + (left.replicated() ? right : left) + ". " + joinAdvice(join, false));
            }
        } else if (!left.replicated()) {
            checkColocated(join, left, right);
        }

        List<PartitioningProperty> partitionings =
                new ArrayList<>(outputPartitionings(left, kind.preservesRight(), right));
        int offset = join.left().width();
        if (kind.outputsRightColumns()) {
            outputPartitionings(right, kind.preservesLeft(), left)
                    .forEach(partitioning -> partitionings.add(partitioning.shifted(offset)));
        }
        if (kind == JoinKind.INNER) {
            for (Equality equality : join.equalities()) {
                partitionings.replaceAll(
                        partitioning -> partitioning.equating(equality.left(), offset + equality.right()));
            }
        }
        join.correlation()
                .ifPresent(ended -> partitionings.removeIf(p -> p.rule().equals(rule(ended))));
        return left.and(right).with(partitionings);
    }

    /** Records where the subquery's values are, and returns the outer rows with the partitioning that they share. */
    private Distribution correlate(Distribution outer, Correlation correlation) {
        Distribution values = outer.project(correlation.copies());
        if (!outer.replicated() && correlation.copies().size() == correlation.width()) {
            values = partitionedBy(values, correlation, Set::of);
            outer = partitionedBy(
                    outer,
                    correlation,
                    i -> Set.of(Objects.requireNonNull(correlation.copies().get(i))));
        }
        correlated.put(correlation.join(), values);
        return outer;
    }

    private static Distribution partitionedBy(
            Distribution rows, Correlation by, Function<Integer, Set<Integer>> columns) {
        List<PartitioningProperty> partitionings = new ArrayList<>(rows.partitionings());
        partitionings.add(new PartitioningProperty(
                rule(by), IntStream.range(0, by.width()).boxed().map(columns).toList(), true));
        return rows.with(partitionings);
    }

    private static String rule(Correlation correlation) {
        return "subquery " + correlation.join();
    }

    private static List<PartitioningProperty> outputPartitionings(
            Distribution side, boolean nullPadded, Distribution other) {
        if (!nullPadded) {
            return side.partitionings();
        }
        return side.partitionings().stream()
                .flatMap(partitioning -> (partitioning.key().isEmpty()
                                ? Optional.of(partitioning).filter(gathered -> other.isGathered())
                                : Optional.of(partitioning.withNullPadding()))
                        .stream())
                .toList();
    }

    private static void checkColocated(LogicalOperator.Join join, Distribution left, Distribution right) {
        boolean marks = join.kind() == JoinKind.MARK;
        List<Equality> equalities = colocatingEqualities(join);
        if (left.partitionings().stream()
                .anyMatch(leftKey -> right.partitionings().stream()
                        .anyMatch(rightKey -> leftKey.isCopartitionedWith(rightKey, equalities)))) {
            return;
        }
        if (marks && join.correlation().isEmpty()) {
            throw new UnsoundPlanException(
                    "has a NOT IN, or an IN that is more than a condition of WHERE, over " + right
                            + ". One null there changes the answer on every worker. Send the subquery's rows through a stage "
                            + "with '-- exchange: broadcast', or write it with EXISTS.");
        }
        throw new UnsoundPlanException("has " + join.kind().phrase() + " of " + left + " with " + right
                + ", but matching rows may be on different workers. "
                + joinAdvice(join, !join.kind().preservesRight()));
    }

    private static String joinAdvice(LogicalOperator.Join join, boolean mayBroadcastRight) {
        if (join.equalities().isEmpty()) {
            return "No two columns of one kind are compared for equality, so send "
                    + (mayBroadcastRight
                            ? "the right side through a stage with '-- exchange: broadcast'."
                            : "both sides through stages with '-- exchange: gather'.");
        }
        return "Send the sides through stages with '-- exchange: "
                + hash(
                        join.left(),
                        join.equalities().stream().map(Equality::left).toList())
                + "' and '-- exchange: "
                + hash(
                        join.right(),
                        join.equalities().stream().map(Equality::right).toList())
                + (mayBroadcastRight ? "', or the right side through one with '-- exchange: broadcast'." : "'.");
    }
}
