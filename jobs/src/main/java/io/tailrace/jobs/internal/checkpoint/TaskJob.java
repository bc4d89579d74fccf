package io.tailrace.jobs.internal.checkpoint;

import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.internal.worker.PlanJournal;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.Optional;
import java.util.function.Function;

/**
 * A job that can run as tasks, before any of its files is opened.
 *
 * @param command equal for calls that ask for the same result
 * @param output empty if the result is handed to the caller
 * @param program opens the inputs
 */
public record TaskJob(String command, Optional<Output> output, Function<WorkerContext, TaskProgram> program) {
    /** Names the job in a checkpoint. It does not depend on workers, memory or the inputs' content. */
    String id(JobOptions options) {
        return PlanJournal.digest(String.join(
                "\0",
                command,
                options.csv().toString(),
                options.csvByTable().toString(),
                String.valueOf(options.unionByName())));
    }
}
