/** Immutable descriptions of exchanges and queries, equal on every node. */
@NullMarked
package io.tailrace.spec;

import org.jspecify.annotations.NullMarked;
