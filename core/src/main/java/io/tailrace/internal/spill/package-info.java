/** Queues of blocks on disk. */
@NullMarked
package io.tailrace.internal.spill;

import org.jspecify.annotations.NullMarked;
