/** Kernels over Arrow's physical layouts. All raw memory access lives here. */
@NullMarked
package io.tailrace.internal.column;

import org.jspecify.annotations.NullMarked;
