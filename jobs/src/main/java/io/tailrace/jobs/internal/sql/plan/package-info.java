/** Checks a job's statements, and decides who runs each, when, and through which exchanges its rows go. */
@NullMarked
package io.tailrace.jobs.internal.sql.plan;

import org.jspecify.annotations.NullMarked;
