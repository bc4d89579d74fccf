/** Finds input files, and divides them into splits, whatever their format. */
@NullMarked
package io.tailrace.jobs.internal.input;

import org.jspecify.annotations.NullMarked;
