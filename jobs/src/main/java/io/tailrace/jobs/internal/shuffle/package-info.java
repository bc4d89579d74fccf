/** The shuffle and sort programs. */
@NullMarked
package io.tailrace.jobs.internal.shuffle;

import org.jspecify.annotations.NullMarked;
