/** Spark's side of the benchmarks. */
@NullMarked
package io.tailrace.bench.spark;

import org.jspecify.annotations.NullMarked;
