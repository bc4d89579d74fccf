/** The barrier stage as the driver sees it, and a worker's place in it as a task does. */
@NullMarked
package io.tailrace.spark.internal;

import org.jspecify.annotations.NullMarked;
