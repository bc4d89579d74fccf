/** Finds a job's input files, reads them as one table, and shares them among the workers. */
@NullMarked
package io.tailrace.jobs.internal.input;

import org.jspecify.annotations.NullMarked;
