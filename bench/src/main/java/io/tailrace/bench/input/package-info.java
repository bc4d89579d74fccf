/** The rows that the in-memory cases move. */
@NullMarked
package io.tailrace.bench.input;

import org.jspecify.annotations.NullMarked;
