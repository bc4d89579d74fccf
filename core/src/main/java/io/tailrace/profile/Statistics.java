package io.tailrace.profile;

/**
 * Work done upstream, which travels downstream with the rows. Every field adds up over senders.
 *
 * @param rowsScanned rows read from storage
 * @param bytesScanned bytes read from storage
 * @param cpuNanos CPU time
 * @param spilledBytes bytes written to disk for lack of memory
 * @param peakMemoryBytes the sum of the reporters' peaks
 */
public record Statistics(long rowsScanned, long bytesScanned, long cpuNanos, long spilledBytes, long peakMemoryBytes) {
    /** No work. */
    public static final Statistics NONE = new Statistics(0, 0, 0, 0, 0);

    /** Statistics of rows and bytes read from storage. */
    public static Statistics scanned(long rows, long bytes) {
        return new Statistics(rows, bytes, 0, 0, 0);
    }

    /** The sum of each field. */
    public Statistics plus(Statistics other) {
        return new Statistics(
                rowsScanned + other.rowsScanned,
                bytesScanned + other.bytesScanned,
                cpuNanos + other.cpuNanos,
                spilledBytes + other.spilledBytes,
                peakMemoryBytes + other.peakMemoryBytes);
    }
}
