package io.tailrace.jobs.internal.checkpoint;

import io.tailrace.jobs.internal.output.OutputFolder;
import io.tailrace.jobs.internal.worker.Worker;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Cuts a job into stages of tasks. Every process plans for itself, so whatever depends on the rows, the clock or the
 * process's resources must go through its {@link PlanJournal}.
 */
public interface TaskProgram {
    /** See {@link io.tailrace.jobs.internal.launch.WorkerProgram#identity}. */
    Map<String, String> identity();

    /** Empty if the result is handed to the caller. */
    Optional<OutputFolder> destination();

    /** The worker is alone. */
    Plan plan(Worker worker) throws Exception;

    /** A job's stages. */
    interface Plan {
        /** Each reads only earlier ones. The last writes the result's pieces. */
        List<TaskStage> stages();

        /** Whether a later run may use this run's tasks, which it may if it can tell that their input is the same. */
        default boolean isResumable() {
            return true;
        }

        /** Another plan, without this stage that {@linkplain TaskStage#isOversized proved too large}. */
        default Plan without(int stage) throws Exception {
            throw new UnsupportedOperationException("The job has no other plan.");
        }

        /** Hands the result to the caller, from a copy of its one piece, if it has no destination. */
        default void deliver(Path piece) throws IOException {
            throw new UnsupportedOperationException("The job writes files.");
        }
    }
}
