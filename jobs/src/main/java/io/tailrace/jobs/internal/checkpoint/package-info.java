/** Runs a job as stages of tasks whose outputs are stored, so that it survives the loss of any process. */
@NullMarked
package io.tailrace.jobs.internal.checkpoint;

import org.jspecify.annotations.NullMarked;
