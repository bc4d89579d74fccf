/** Picks the reader for the format of an input. */
@NullMarked
package io.tailrace.jobs.internal.input.format;

import org.jspecify.annotations.NullMarked;
