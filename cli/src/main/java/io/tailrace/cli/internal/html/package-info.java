/** A profile as one self-contained HTML page, with no script. */
@NullMarked
package io.tailrace.cli.internal.html;

import org.jspecify.annotations.NullMarked;
