/** Memory budgets: nested Arrow allocators for the node, its queries, and their senders and receivers. */
@NullMarked
package io.tailrace.internal.memory;

import org.jspecify.annotations.NullMarked;
