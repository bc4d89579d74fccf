package io.tailrace.profile;

import java.util.List;
import java.util.function.ToLongFunction;

/**
 * Where the time of one stage went: the work between exchanges.
 *
 * @param name the same on every member that runs the stage
 * @param inputs the names of the exchanges that it reads, and of the stages that feed it within a node
 * @param outputs the names of the exchanges that it writes
 * @param drivers the drivers that the profile covers
 */
public record StageProfile(String name, List<String> inputs, List<String> outputs, List<DriverProfile> drivers) {
    public StageProfile {
        inputs = List.copyOf(inputs);
        outputs = List.copyOf(outputs);
        drivers = List.copyOf(drivers);
    }

    /** The sum over the drivers, as in {@code total(DriverProfile::workingNanos)}. */
    public long total(ToLongFunction<DriverProfile> time) {
        return drivers.stream().mapToLong(time).sum();
    }

    /**
     * One driver. The four times do not overlap.
     *
     * @param instance which copy of the stage it belongs to
     * @param driver its place among the drivers of that copy
     * @param workingNanos time spent running
     * @param blockedNanos time spent waiting for its output to be taken
     * @param starvedNanos time spent waiting for input
     * @param queuedNanos time spent ready to run, waiting for a thread
     */
    public record DriverProfile(
            int instance, int driver, long workingNanos, long blockedNanos, long starvedNanos, long queuedNanos) {}
}
