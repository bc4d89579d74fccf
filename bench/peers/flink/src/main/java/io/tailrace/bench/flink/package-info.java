/** Flink's side of the benchmarks. */
@NullMarked
package io.tailrace.bench.flink;

import org.jspecify.annotations.NullMarked;
