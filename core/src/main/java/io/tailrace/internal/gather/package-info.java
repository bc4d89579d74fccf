/** Kernels that copy selected rows into blocks, a column at a time. */
@NullMarked
package io.tailrace.internal.gather;

import org.jspecify.annotations.NullMarked;
