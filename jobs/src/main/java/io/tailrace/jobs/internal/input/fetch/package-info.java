/** Brings input to a worker: ranges of objects, local copies within a quota, standard input, and large shared values. */
@NullMarked
package io.tailrace.jobs.internal.input.fetch;

import org.jspecify.annotations.NullMarked;
