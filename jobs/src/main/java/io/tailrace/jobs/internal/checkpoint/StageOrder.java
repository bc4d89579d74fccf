package io.tailrace.jobs.internal.checkpoint;

import io.tailrace.jobs.internal.output.OutputCommitter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What an executor needs to run any task of a stage: a {@link TaskScheduler.Stage}'s token, as JSON.
 *
 * @param plan the id of the plan, and {@code revision} how often that has been given up for another
 * @param exchange where the stage's tasks write. Its name is a digest of everything that they are computed from
 * @param staging for the stage that assembles the result's files, where it puts them
 */
record StageOrder(
        String plan,
        int revision,
        int number,
        String exchange,
        List<StoredStage.Reference> inputs,
        List<TaskStage.Range> tasks,
        OutputCommitter.@Nullable Staging staging) {}
