package io.tailrace.spec;

import java.util.List;

/**
 * Which rows go to which partition. With {@linkplain Exchange#isDriverLevel() driver-level shuffle}, partition
 * {@code p} is driver {@code p % drivers} of receiver {@code p / drivers}. Without it, it is receiver {@code p}. Later
 * releases may add alternatives, so a switch over them needs a default.
 */
public sealed interface Partitioning {
    /** Every row goes to the only receiver. */
    static Partitioning gather() {
        return new Gather();
    }

    /** Every row goes to every partition. */
    static Partitioning broadcast() {
        return new Broadcast();
    }

    /** Whole batches go to the partitions in turn. */
    static Partitioning roundRobin() {
        return new RoundRobin();
    }

    /** Rows with equal keys go to one partition. */
    static Partitioning hash(String... columns) {
        return hash(List.of(columns));
    }

    /** Rows with equal keys go to one partition. */
    static Partitioning hash(List<String> columns) {
        return new Hash(columns);
    }

    /** Keys are hashed into {@code partitionOfBucket.size()} buckets, and each bucket goes to the partition listed. */
    static Partitioning bucket(List<String> columns, List<Integer> partitionOfBucket) {
        return new Bucket(columns, partitionOfBucket);
    }

    /** Each partition takes one contiguous range of an order, and partition 0 the first. */
    static Partitioning range(SplitPoints points) {
        return new Range(points);
    }

    /** The function decides. Nodes cannot compare functions, so they compare {@code name}. */
    static Partitioning custom(String name, PartitionFunction function) {
        return new Custom(name, function);
    }

    /** See {@link #gather()}. */
    record Gather() implements Partitioning {
        @Override
        public String toString() {
            return "gather";
        }
    }

    /** See {@link #broadcast()}. */
    record Broadcast() implements Partitioning {
        @Override
        public String toString() {
            return "broadcast";
        }
    }

    /** See {@link #roundRobin()}. */
    record RoundRobin() implements Partitioning {
        @Override
        public String toString() {
            return "round-robin";
        }
    }

    /** See {@link #hash(List)}. */
    record Hash(List<String> columns) implements Partitioning {
        public Hash {
            columns = keyColumns(columns);
        }

        @Override
        public String toString() {
            return "hash(" + String.join(", ", columns) + ")";
        }
    }

    /** See {@link #bucket}. */
    record Bucket(List<String> columns, List<Integer> partitionOfBucket) implements Partitioning {
        public Bucket {
            columns = keyColumns(columns);
            partitionOfBucket = List.copyOf(partitionOfBucket);
            if (partitionOfBucket.isEmpty()) {
                throw new IllegalArgumentException("Bucket partitioning needs at least one bucket.");
            }
        }

        @Override
        public String toString() {
            return "bucket(" + String.join(", ", columns) + ") into " + partitionOfBucket;
        }
    }

    /** See {@link #range}. */
    record Range(SplitPoints points) implements Partitioning {
        @Override
        public String toString() {
            return "range(" + points + ")";
        }
    }

    /** See {@link #custom}. */
    record Custom(String name, PartitionFunction function) implements Partitioning {
        @Override
        public String toString() {
            return "custom(" + name + ")";
        }
    }

    private static List<String> keyColumns(List<String> columns) {
        if (columns.isEmpty()) {
            throw new IllegalArgumentException("Partitioning by key needs at least one column.");
        }
        return List.copyOf(columns);
    }
}
