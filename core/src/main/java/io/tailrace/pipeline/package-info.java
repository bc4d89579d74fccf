/**
 * A pipeline engine around the exchanges. A {@link io.tailrace.pipeline.Plan} is fragments, placed on nodes and joined by
 * exchanges. A fragment runs a {@link io.tailrace.pipeline.Pipeline} of operators once for each of its drivers, and a
 * {@link io.tailrace.pipeline.DriverExecutor} shares a few threads among all the drivers of a node.
 */
@NullMarked
package io.tailrace.pipeline;

import org.jspecify.annotations.NullMarked;
