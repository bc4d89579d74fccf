/** Tailrace's side of the in-memory cases. */
@NullMarked
package io.tailrace.bench.exchange;

import org.jspecify.annotations.NullMarked;
