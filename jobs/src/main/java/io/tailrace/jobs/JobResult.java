package io.tailrace.jobs;

import io.tailrace.profile.Profile;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * What a whole job did, over all its workers. Later releases may add components, so read it by its accessors.
 *
 * @param workers how many workers ran it
 * @param parts the files that it wrote, in name order
 * @param notes what a user should know of how the input was read, such as the type of each key
 * @param profile the counters of its exchanges
 * @param elapsed how long it took in this process
 */
public record JobResult(int workers, List<Part> parts, List<String> notes, Profile profile, Duration elapsed) {
    public JobResult {
        parts = List.copyOf(parts);
        notes = List.copyOf(notes);
    }

    /** The rows in all the files. */
    public long rows() {
        return parts.stream().mapToLong(Part::rows).sum();
    }

    /** The size of all the files. */
    public long bytes() {
        return parts.stream().mapToLong(Part::bytes).sum();
    }

    /** One file of the result. */
    public record Part(Path file, long rows, long bytes) {}
}
