/** The {@code tailrace} command: arguments, progress and messages. */
@NullMarked
package io.tailrace.cli;

import org.jspecify.annotations.NullMarked;
