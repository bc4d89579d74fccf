package io.tailrace.jobs.internal.checkpoint;

import io.tailrace.jobs.internal.worker.PlanJournal;
import java.util.List;
import java.util.Objects;

/**
 * A job's plan in its checkpoint, as JSON.
 *
 * @param release a run uses only a plan of its own {@link #RELEASE}, since in another the same task may give other rows
 * @param id random, so that no task of an earlier plan of the same job is taken for one of this
 * @param givenUp for each revision, the stage that proved too large
 * @param notes those of planning, some of whose steps no other process repeats
 */
record StoredPlan(
        String release,
        String id,
        boolean resumable,
        List<PlanJournal.Listing> listings,
        List<PlanJournal.Decision> decisions,
        List<Integer> givenUp,
        List<String> notes) {
    /** Classes that are in no jar have none. */
    static final String RELEASE =
            Objects.requireNonNullElse(StoredPlan.class.getPackage().getImplementationVersion(), "");
}
