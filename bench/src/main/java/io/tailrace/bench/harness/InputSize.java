package io.tailrace.bench.harness;

/** How much input a system got through. */
public record InputSize(long rows, long bytes) {}
