/** Local folders that a run holds, syncs and cleans up. */
@NullMarked
package io.tailrace.jobs.internal.storage;

import org.jspecify.annotations.NullMarked;
