/** Embedded DuckDB, and the passage of Arrow batches in and out of it. */
@NullMarked
package io.tailrace.jobs.internal.duckdb;

import org.jspecify.annotations.NullMarked;
