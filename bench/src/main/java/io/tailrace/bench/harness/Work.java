package io.tailrace.bench.harness;

/** How much input a system got through. */
public record Work(long rows, long bytes) {}
