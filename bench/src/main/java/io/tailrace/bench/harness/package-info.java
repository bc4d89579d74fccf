/** Launches a system, times it and verifies what it delivered. */
@NullMarked
package io.tailrace.bench.harness;

import org.jspecify.annotations.NullMarked;
