/** Reads JSON Lines: a pass over every line settles the types, and DuckDB then reads the rows. */
@NullMarked
package io.tailrace.jobs.internal.input.json;

import org.jspecify.annotations.NullMarked;
