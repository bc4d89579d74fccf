/** Exception types that callers tell apart, and what is needed to rethrow and word failures. */
@NullMarked
package io.tailrace.internal.error;

import org.jspecify.annotations.NullMarked;
