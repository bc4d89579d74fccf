/** The command's flags, progress and messages. Nothing here is supported for other programs. */
@NullMarked
package io.tailrace.cli.internal;

import org.jspecify.annotations.NullMarked;
