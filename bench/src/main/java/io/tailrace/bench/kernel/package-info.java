/** JMH benchmarks of single kernels on one thread. {@code bench/kernels} runs them. */
@NullMarked
package io.tailrace.bench.kernel;

import org.jspecify.annotations.NullMarked;
