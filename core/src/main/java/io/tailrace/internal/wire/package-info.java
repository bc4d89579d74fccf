/** The bytes between nodes: frames, messages and block encodings. */
@NullMarked
package io.tailrace.internal.wire;

import org.jspecify.annotations.NullMarked;
