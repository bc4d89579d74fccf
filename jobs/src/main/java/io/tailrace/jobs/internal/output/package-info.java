/** Writes part files, and commits all of them or none. */
@NullMarked
package io.tailrace.jobs.internal.output;

import org.jspecify.annotations.NullMarked;
