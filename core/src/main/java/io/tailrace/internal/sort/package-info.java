/** Kernels that sort rows in memory and merge sorted blocks. */
@NullMarked
package io.tailrace.internal.sort;

import org.jspecify.annotations.NullMarked;
