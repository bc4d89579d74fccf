package io.tailrace.jobs.internal.launch;

import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.worker.Worker;
import java.util.Map;

/** One worker's part in a job whose workers exchange no rows, because each runs whole tasks. */
public interface SoloProgram {
    /** See {@link WorkerProgram#identity}. */
    Map<String, String> identity();

    /**
     * Does the work, commits any output, and finishes the team's query.
     *
     * @param team this worker among the others
     * @param alone the same worker, as the only member of a query of its own
     * @param output commits for {@code alone}
     */
    JobResult run(Worker team, Worker alone, OutputCommitter output) throws Exception;
}
