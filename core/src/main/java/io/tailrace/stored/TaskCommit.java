package io.tailrace.stored;

/**
 * The result of a commit. The task is done either way.
 *
 * @param won whether this attempt was the first. If not, its rows are gone
 * @param output the attempt that won
 */
public record TaskCommit(boolean won, TaskOutput output) {}
