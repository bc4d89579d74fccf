package io.tailrace.jobs;

import java.io.Serializable;

/**
 * How far this process's workers have come. Later releases may add components, so read it by its accessors.
 *
 * @param phase what they are doing, in a few words
 * @param fractionRead how much of their share of the input they have read, from 0 to 1
 * @param rowsRead rows that they have read from the input
 * @param rowsWritten rows that they have written to the output
 */
public record JobProgress(String phase, double fractionRead, long rowsRead, long rowsWritten) implements Serializable {}
