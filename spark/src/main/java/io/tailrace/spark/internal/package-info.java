/** Submits a barrier stage from the driver, and runs a worker in each of its tasks. */
@NullMarked
package io.tailrace.spark.internal;

import org.jspecify.annotations.NullMarked;
