/** Kernels that build runtime filters and apply them. */
@NullMarked
package io.tailrace.internal.filter;

import org.jspecify.annotations.NullMarked;
