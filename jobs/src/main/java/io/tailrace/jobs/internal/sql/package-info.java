/** Plans a SQL job, and runs one worker's part in it. */
@NullMarked
package io.tailrace.jobs.internal.sql;

import org.jspecify.annotations.NullMarked;
