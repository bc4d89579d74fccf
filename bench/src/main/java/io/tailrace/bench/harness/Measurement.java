package io.tailrace.bench.harness;

import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/**
 * Verified work and its cost.
 *
 * @param cpuSeconds of the whole process, in user and kernel mode
 * @param medianMicros of single operations, or 0 in a case that does not time them
 */
public record Measurement(InputSize work, double seconds, double cpuSeconds, double medianMicros, double p99Micros) {
    public double rowsPerSecond() {
        return work.rows() / seconds;
    }

    /** The one with the middle rate, or the slower of the two in the middle. */
    public static Measurement median(List<Measurement> measurements) {
        return measurements.stream()
                .sorted(Comparator.comparingDouble(Measurement::rowsPerSecond))
                .toList()
                .get((measurements.size() - 1) / 2);
    }

    /** The form in which a launched JVM reports. */
    String toLine() {
        return work.rows() + " " + work.bytes() + " " + seconds + " " + cpuSeconds + " " + medianMicros + " "
                + p99Micros;
    }

    static Measurement parse(String line) {
        double[] values = Arrays.stream(line.strip().split(" "))
                .mapToDouble(Double::parseDouble)
                .toArray();
        return new Measurement(
                new InputSize((long) values[0], (long) values[1]), values[2], values[3], values[4], values[5]);
    }
}
