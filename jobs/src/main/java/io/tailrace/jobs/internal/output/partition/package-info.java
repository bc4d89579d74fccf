/** The {@code COL=value} folders of a partitioned result: their names, and which worker writes each. */
@NullMarked
package io.tailrace.jobs.internal.output.partition;

import org.jspecify.annotations.NullMarked;
