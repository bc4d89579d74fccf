package io.tailrace.jobs.internal.sql.analysis;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * How a relation's rows are distributed over the workers: either each worker has them all, or each row is on exactly one.
 *
 * @param partitionings the known partitionings of rows that are not replicated
 * @param inputs the tables and stages behind the rows, as a message describes them
 */
record Distribution(boolean replicated, List<PartitioningProperty> partitionings, Set<String> inputs) {
    static final Distribution CONSTANT = new Distribution(true, List.of(), Set.of());

    Distribution with(List<PartitioningProperty> others) {
        return new Distribution(replicated, others.stream().distinct().toList(), inputs);
    }

    Distribution project(Map<Integer, Integer> copies) {
        return with(partitionings.stream()
                .flatMap(partitioning -> partitioning.project(copies).stream())
                .toList());
    }

    /** Rows made from these and the other's, with no known partitioning. */
    Distribution and(Distribution other) {
        Set<String> both = new LinkedHashSet<>(inputs);
        both.addAll(other.inputs);
        return new Distribution(replicated && other.replicated, List.of(), both);
    }

    /** Whether a worker that has a row has all that equal it in these columns. */
    boolean colocates(Set<Integer> columns) {
        return replicated || partitionings.stream().anyMatch(partitioning -> partitioning.colocates(columns));
    }

    boolean isGathered() {
        return partitionings.contains(PartitioningProperty.GATHERED);
    }

    @Override
    public String toString() {
        return inputs.isEmpty() ? "constant rows" : String.join(" and ", inputs);
    }
}
