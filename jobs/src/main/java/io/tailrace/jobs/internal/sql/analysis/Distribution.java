package io.tailrace.jobs.internal.sql.analysis;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * How the rows of a relation lie on the workers: either each worker has them all, or each row is on exactly one.
 *
 * @param placements what is known about where spread rows are
 * @param inputs the tables and stages behind the rows, as a message describes them
 */
record Distribution(boolean replicated, List<PartitioningProperty> placements, Set<String> inputs) {
    static final Distribution CONSTANT = new Distribution(true, List.of(), Set.of());

    Distribution with(List<PartitioningProperty> others) {
        return new Distribution(replicated, others.stream().distinct().toList(), inputs);
    }

    Distribution through(Map<Integer, Integer> copies) {
        return with(placements.stream()
                .flatMap(placement -> placement.through(copies).stream())
                .toList());
    }

    /** Rows made from these and the other's, about whose places nothing is known yet. */
    Distribution and(Distribution other) {
        Set<String> both = new LinkedHashSet<>(inputs);
        both.addAll(other.inputs);
        return new Distribution(replicated && other.replicated, List.of(), both);
    }

    /** Whether a worker that has a row has all that equal it in these columns. */
    boolean keepsTogether(Set<Integer> columns) {
        return replicated || placements.stream().anyMatch(placement -> placement.keepsTogether(columns));
    }

    boolean isGathered() {
        return placements.contains(PartitioningProperty.GATHERED);
    }

    @Override
    public String toString() {
        return inputs.isEmpty() ? "constant rows" : String.join(" and ", inputs);
    }
}
