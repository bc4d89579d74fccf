/** A node's live metrics, for Micrometer. */
@NullMarked
package io.tailrace.micrometer;

import org.jspecify.annotations.NullMarked;
