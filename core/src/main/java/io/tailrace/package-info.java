/** The running exchange: a {@link io.tailrace.Node} opens queries, and a query opens sinks and receivers. */
@NullMarked
package io.tailrace;

import org.jspecify.annotations.NullMarked;
