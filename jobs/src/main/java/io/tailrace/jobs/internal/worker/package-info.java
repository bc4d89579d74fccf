/** What a running worker has: its resources, collective steps, exchanges and threads. */
@NullMarked
package io.tailrace.jobs.internal.worker;

import org.jspecify.annotations.NullMarked;
