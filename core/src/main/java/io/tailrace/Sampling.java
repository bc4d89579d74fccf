package io.tailrace;

/** The limits that the samplers share. */
final class Sampling {
    /** The most that all members together send to each. */
    static final int MAX_GATHERED_BYTES = 16 << 20;

    private static final int MAX_PARTITIONS = 1 << 20;
    private static final double MAX_WEIGHT = 1e15;

    private Sampling() {}

    static void checkPartitions(int partitions) {
        if (partitions < 1 || partitions > MAX_PARTITIONS) {
            throw new IllegalArgumentException(
                    "There must be from 1 to " + MAX_PARTITIONS + " partitions, not " + partitions + ".");
        }
    }

    static void checkWeight(double weight) {
        if (!(weight >= 1 && weight <= MAX_WEIGHT)) {
            throw new IllegalArgumentException("A row must stand for from 1 to 10^15 rows, not " + weight + ".");
        }
    }

    /** The most that one member may send. */
    static int summaryBytes(Query query) {
        return Math.min(MAX_GATHERED_BYTES / query.members().size(), Query.MAX_GATHER_BYTES);
    }
}
