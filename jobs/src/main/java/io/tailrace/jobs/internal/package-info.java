/** Starts a job's workers, joins them, and ends them together. */
@NullMarked
package io.tailrace.jobs.internal;

import org.jspecify.annotations.NullMarked;
