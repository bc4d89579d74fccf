/** Runs a job, or the caller's own plan, as one barrier stage on a Spark cluster. */
@NullMarked
package io.tailrace.spark;

import org.jspecify.annotations.NullMarked;
