/** The hash of key values, which is a stored format. */
@NullMarked
package io.tailrace.internal.hash;

import org.jspecify.annotations.NullMarked;
