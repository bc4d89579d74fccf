/** Turns any failure into one sentence for the user. */
@NullMarked
package io.tailrace.jobs.internal.error;

import org.jspecify.annotations.NullMarked;
