/** Reads CSV files: their dialect, their encoding and the types of their columns. */
@NullMarked
package io.tailrace.jobs.internal.input.csv;

import org.jspecify.annotations.NullMarked;
