package io.tailrace.spec;

import java.util.List;
import java.util.Locale;
import java.util.Objects;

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

    /**
     * Whole batches go in turn to those receivers that have room for them, so a slow or stuck one does not hold up the
     * others. A batch waits at the sender until some receiver has. A receiver's drivers must share one lane.
     */
    static Partitioning followCredit() {
        return new FollowCredit();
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

    /** Like {@link #bucket(List, List)}, by this function. A type of key that another system does not hash is refused. */
    static Partitioning bucket(HashFunction hash, List<String> columns, List<Integer> partitionOfBucket) {
        return hash == HashFunction.TAILRACE
                ? new Bucket(columns, partitionOfBucket)
                : new ExternalBucket(hash, columns, partitionOfBucket);
    }

    /** Each partition takes one contiguous range of an order, and partition 0 the first. */
    static Partitioning range(SplitPoints points) {
        return new Range(points);
    }

    /** The function decides. Nodes cannot compare functions, so they compare {@code name}. */
    static Partitioning custom(String name, PartitionFunction function) {
        return new Custom(name, function);
    }

    /**
     * Like {@code byKey}, but every partition gets the rows with a null in any key column, and the first row of each
     * sink. It is for the subquery of {@code NOT IN}: each partition can tell whether that had a null, or any row. So
     * the first row may be in partitions that its key does not belong to.
     *
     * @param byKey a partitioning by the hash of key columns, such as {@link #hash} or {@link #bucket}
     */
    static Partitioning replicateNullsAndAny(Partitioning byKey) {
        return new ReplicateNullsAndAny(byKey);
    }

    /**
     * For a join's probe side: like {@link #hash}, but the rows of each hot key go to the partitions in turn. The build
     * side must use {@link #replicateHotKeys} with the same keys and as many partitions. That is sound for an inner
     * join, and for outer, semi and anti joins that preserve only the probe side. The join's output is not partitioned
     * by the key.
     */
    static Partitioning spreadHotKeys(List<String> columns, HotKeys hotKeys) {
        return new SpreadHotKeys(columns, hotKeys);
    }

    /** For the build side of {@link #spreadHotKeys}: like {@link #hash}, but every partition gets a hot key's rows. */
    static Partitioning replicateHotKeys(List<String> columns, HotKeys hotKeys) {
        return new ReplicateHotKeys(columns, hotKeys);
    }

    /** The columns that are hashed, which are none unless this partitions by a hash. */
    default List<String> columns() {
        return List.of();
    }

    /** The keys that are spread or replicated, if any. */
    default HotKeys hotKeys() {
        return HotKeys.NONE;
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

    /** See {@link #followCredit()}. */
    record FollowCredit() implements Partitioning {
        @Override
        public String toString() {
            return "follow-credit";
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
            partitionOfBucket = buckets(partitionOfBucket);
        }

        @Override
        public String toString() {
            return "bucket(" + String.join(", ", columns) + ") into " + partitionOfBucket;
        }
    }

    /** See {@link #bucket(HashFunction, List, List)}. */
    record ExternalBucket(HashFunction hash, List<String> columns, List<Integer> partitionOfBucket)
            implements Partitioning {
        public ExternalBucket {
            if (Objects.requireNonNull(hash) == HashFunction.TAILRACE) {
                throw new IllegalArgumentException("For Tailrace's own hash, use Partitioning.bucket.");
            }
            columns = keyColumns(columns);
            partitionOfBucket = buckets(partitionOfBucket);
        }

        @Override
        public String toString() {
            return hash.name().toLowerCase(Locale.ROOT) + "-" + bucket(columns, partitionOfBucket);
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

    /** See {@link #replicateNullsAndAny}. */
    record ReplicateNullsAndAny(Partitioning byKey) implements Partitioning {
        public ReplicateNullsAndAny {
            if (byKey.columns().isEmpty()
                    || byKey instanceof ReplicateNullsAndAny
                    || byKey instanceof SpreadHotKeys
                    || byKey instanceof ReplicateHotKeys) {
                throw new IllegalArgumentException(
                        "Replicating nulls needs a partitioning that hashes each key to one partition, not " + byKey
                                + ".");
            }
        }

        @Override
        public List<String> columns() {
            return byKey.columns();
        }

        @Override
        public String toString() {
            return byKey + " replicating nulls and any row";
        }
    }

    /** See {@link #spreadHotKeys}. */
    record SpreadHotKeys(List<String> columns, HotKeys hotKeys) implements Partitioning {
        public SpreadHotKeys {
            columns = keyColumns(columns);
        }

        @Override
        public String toString() {
            return hash(columns) + " spreading " + hotKeys;
        }
    }

    /** See {@link #replicateHotKeys}. */
    record ReplicateHotKeys(List<String> columns, HotKeys hotKeys) implements Partitioning {
        public ReplicateHotKeys {
            columns = keyColumns(columns);
        }

        @Override
        public String toString() {
            return hash(columns) + " replicating " + hotKeys;
        }
    }

    private static List<String> keyColumns(List<String> columns) {
        if (columns.isEmpty()) {
            throw new IllegalArgumentException("Partitioning by key needs at least one column.");
        }
        return List.copyOf(columns);
    }

    private static List<Integer> buckets(List<Integer> partitionOfBucket) {
        if (partitionOfBucket.isEmpty()) {
            throw new IllegalArgumentException("Bucket partitioning needs at least one bucket.");
        }
        return List.copyOf(partitionOfBucket);
    }
}
