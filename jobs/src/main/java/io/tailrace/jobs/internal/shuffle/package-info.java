/** The shuffle of files. */
@NullMarked
package io.tailrace.jobs.internal.shuffle;

import org.jspecify.annotations.NullMarked;
