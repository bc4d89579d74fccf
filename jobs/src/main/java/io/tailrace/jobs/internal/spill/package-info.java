/** Sorting more Arrow rows than fit in memory. */
@NullMarked
package io.tailrace.jobs.internal.spill;

import org.jspecify.annotations.NullMarked;
