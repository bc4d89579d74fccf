/** Decides from DuckDB's own bound plan whether workers that each run a stage give one DuckDB's answer between them. */
@NullMarked
package io.tailrace.jobs.internal.sql.analysis;

import org.jspecify.annotations.NullMarked;
