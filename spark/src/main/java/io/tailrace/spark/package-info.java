/** Runs a job, or the caller's own plan, on a Spark cluster: as one barrier stage or, with a checkpoint, as tasks. */
@NullMarked
package io.tailrace.spark;

import org.jspecify.annotations.NullMarked;
