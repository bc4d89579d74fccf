package io.tailrace.jobs.internal.sql.analysis;

import io.tailrace.jobs.internal.sql.analysis.LogicalOperator.Equality;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A guarantee that a key determines each row's worker.
 *
 * @param rule equal for partitionings that put equal keys on the same worker
 * @param key for each part of the key, the columns that hold its value; with no part, all rows are on one worker
 * @param colocatesNulls false where an outer join has padded the key with nulls, which may be on any worker
 */
record PartitioningProperty(String rule, List<Set<Integer>> key, boolean colocatesNulls) {
    static final PartitioningProperty GATHERED = new PartitioningProperty("worker 0", List.of(), true);

    /** The same guarantee in terms of other columns, each of which copies the one that it maps to. */
    Optional<PartitioningProperty> project(Map<Integer, Integer> copies) {
        return withParts(part -> copies.keySet().stream()
                .filter(column -> part.contains(copies.get(column)))
                .collect(Collectors.toSet()));
    }

    PartitioningProperty shifted(int columns) {
        return withParts(part -> part.stream().map(column -> column + columns).collect(Collectors.toSet()))
                .orElseThrow();
    }

    /** The guarantee for rows in which two columns are equal. */
    PartitioningProperty equating(int one, int other) {
        return withParts(part -> {
                    Set<Integer> wider = new HashSet<>(part);
                    if (part.contains(one) || part.contains(other)) {
                        wider.addAll(List.of(one, other));
                    }
                    return wider;
                })
                .orElseThrow();
    }

    PartitioningProperty withNullPadding() {
        return new PartitioningProperty(rule, key, false);
    }

    /** What holds for these rows and the other's together. */
    Optional<PartitioningProperty> sharedWith(PartitioningProperty other) {
        if (!rule.equals(other.rule)) {
            return Optional.empty();
        }
        List<Set<Integer>> shared = new ArrayList<>();
        for (int i = 0; i < key.size(); i++) {
            shared.add(key.get(i).stream().filter(other.key.get(i)::contains).collect(Collectors.toSet()));
        }
        return new PartitioningProperty(rule, shared, colocatesNulls && other.colocatesNulls).withParts(part -> part);
    }

    /** Whether rows that are equal in these columns are on one worker. */
    boolean colocates(Set<Integer> columns) {
        return colocatesNulls && key.stream().noneMatch(part -> Collections.disjoint(part, columns));
    }

    /** Whether these rows, on the left of a join, are on the same worker as their matches on the right. */
    boolean isCopartitionedWith(PartitioningProperty right, List<Equality> equalities) {
        return rule.equals(right.rule)
                && IntStream.range(0, key.size())
                        .allMatch(i -> equalities.stream()
                                .anyMatch(equality -> key.get(i).contains(equality.left())
                                        && right.key.get(i).contains(equality.right())
                                        && (!equality.nullsMatch() || (colocatesNulls && right.colocatesNulls))));
    }

    private Optional<PartitioningProperty> withParts(UnaryOperator<Set<Integer>> change) {
        List<Set<Integer>> parts = key.stream().map(change).toList();
        return parts.contains(Set.<Integer>of())
                ? Optional.empty()
                : Optional.of(new PartitioningProperty(rule, parts, colocatesNulls));
    }
}
