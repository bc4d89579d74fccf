/** Jobs over files, which every worker runs alike: what they do, where they run and what they report. */
@NullMarked
package io.tailrace.jobs;

import org.jspecify.annotations.NullMarked;
