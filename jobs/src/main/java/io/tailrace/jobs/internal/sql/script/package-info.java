/** Reads a job file: its statements, and the comments that turn views into stages. */
@NullMarked
package io.tailrace.jobs.internal.sql.script;

import org.jspecify.annotations.NullMarked;
