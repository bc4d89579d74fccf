/** The stored exchange's format, commit protocol, writing and reading, as {@code docs/format.md} specifies them. */
@NullMarked
package io.tailrace.internal.stored;

import org.jspecify.annotations.NullMarked;
