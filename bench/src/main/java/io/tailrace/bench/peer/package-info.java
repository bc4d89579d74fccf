/** The peers' side of the in-memory cases: Arrow Flight, a raw socket and a priority queue. */
@NullMarked
package io.tailrace.bench.peer;

import org.jspecify.annotations.NullMarked;
