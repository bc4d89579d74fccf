/** The block, a batch as self-contained bytes: its format and buffers, and converting it to and from vectors. */
@NullMarked
package io.tailrace.internal.block;

import org.jspecify.annotations.NullMarked;
