/** Starts a job's workers, joins them, and ends them together. */
@NullMarked
package io.tailrace.jobs.internal.launch;

import org.jspecify.annotations.NullMarked;
