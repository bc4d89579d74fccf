/** Arrow readers, and reading and writing Arrow IPC files. */
@NullMarked
package io.tailrace.jobs.internal.arrow;

import org.jspecify.annotations.NullMarked;
