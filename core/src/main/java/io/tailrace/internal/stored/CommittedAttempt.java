package io.tailrace.internal.stored;

/**
 * An attempt that was committed when it was looked up.
 *
 * @param dataVersion the version of its data object then, or empty if there was none of the right size
 */
public record CommittedAttempt(CommitRecord record, String dataVersion) {}
