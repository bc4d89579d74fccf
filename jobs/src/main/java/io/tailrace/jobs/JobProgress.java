package io.tailrace.jobs;

import java.io.Serializable;
import java.util.List;

/**
 * How far this process's workers have come. Later releases may add components, so read it by its accessors.
 *
 * @param phase what they are doing, in a few words
 * @param fractionRead how much of their share of the input they have read, from 0 to 1
 * @param rowsRead rows that they have read from the input
 * @param rowsWritten rows that they have written to the output
 * @param notes those of the {@linkplain JobResult#notes result's notes} that should be seen before the job ends, so far
 */
public record JobProgress(String phase, double fractionRead, long rowsRead, long rowsWritten, List<String> notes)
        implements Serializable {
    /** Copies the notes. */
    public JobProgress {
        notes = List.copyOf(notes);
    }

    /** With no notes. */
    public JobProgress(String phase, double fractionRead, long rowsRead, long rowsWritten) {
        this(phase, fractionRead, rowsRead, rowsWritten, List.of());
    }
}
