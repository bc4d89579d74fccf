/** Arrow's physical layouts, and checked views of the memory of a batch's columns. */
@NullMarked
package io.tailrace.internal.column;

import org.jspecify.annotations.NullMarked;
