/** Kernels that pick the partition of each row, split batches into blocks for each, and choose split points. */
@NullMarked
package io.tailrace.internal.partition;

import org.jspecify.annotations.NullMarked;
