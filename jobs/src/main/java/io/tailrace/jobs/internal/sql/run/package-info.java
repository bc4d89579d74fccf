/** Runs one worker's part of a SQL job. */
@NullMarked
package io.tailrace.jobs.internal.sql.run;

import org.jspecify.annotations.NullMarked;
