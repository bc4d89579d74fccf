/** Folders and prefixes that a run holds, and cleans up. */
@NullMarked
package io.tailrace.jobs.internal.storage;

import org.jspecify.annotations.NullMarked;
