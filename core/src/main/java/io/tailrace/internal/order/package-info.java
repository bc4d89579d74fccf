/** How rows compare: comparators, 64-bit sort prefixes, and keys encoded as ordered bytes. */
@NullMarked
package io.tailrace.internal.order;

import org.jspecify.annotations.NullMarked;
