/** Time, background threads, blocking waits, and the work that follows the release of a lock. */
@NullMarked
package io.tailrace.internal.concurrent;

import org.jspecify.annotations.NullMarked;
