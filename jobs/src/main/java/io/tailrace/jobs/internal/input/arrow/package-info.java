/** Reads Arrow IPC files and streams as tables. */
@NullMarked
package io.tailrace.jobs.internal.input.arrow;

import org.jspecify.annotations.NullMarked;
