/** How a query's one failure reaches the many threads that meet it. */
@NullMarked
package io.tailrace.internal.error;

import org.jspecify.annotations.NullMarked;
