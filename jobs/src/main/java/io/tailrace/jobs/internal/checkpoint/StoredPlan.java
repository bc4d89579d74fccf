package io.tailrace.jobs.internal.checkpoint;

import java.util.List;
import io.tailrace.jobs.internal.worker.PlanJournal;

/**
 * A job's plan in its checkpoint, as JSON.
 *
 * @param format a release uses only plans of its own {@link #FORMAT}
 * @param id random, so that no task of an earlier plan of the same job is taken for one of this
 * @param givenUp for each revision, the stage that proved too large
 * @param notes those of planning, some of whose steps no other process repeats
 */
record StoredPlan(int format, String id, boolean resumable, List<PlanJournal.Listing> listings, List<PlanJournal.Decision> decisions, List<Integer> givenUp, List<String> notes) {
    /** Raise it when the same decisions would give tasks that do something else. */
    static final int FORMAT = 1;
}
