/** Reads and writes Arrow IPC files and streams. */
@NullMarked
package io.tailrace.jobs.internal.ipc;

import org.jspecify.annotations.NullMarked;
