/** Spreads a plain query over the workers: places exchanges in DuckDB's plan, and writes the result as a job with stages. */
@NullMarked
package io.tailrace.jobs.internal.sql.distribute;

import org.jspecify.annotations.NullMarked;
