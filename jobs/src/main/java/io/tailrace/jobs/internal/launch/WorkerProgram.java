package io.tailrace.jobs.internal.launch;

import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.util.Map;

/** One worker's part in a job, checked and ready to join the others. */
public interface WorkerProgram {
    /** What the workers must agree on, under labels that finish the sentence "The workers differ in ...". */
    Map<String, String> identity();

    /** Does the work. The caller commits the output and finishes the query afterwards. */
    void run(Worker worker, OutputCommitter output) throws Exception;

    /** Does what needs no peer, so that a wrong call is refused without waiting for one. */
    @FunctionalInterface
    interface Factory {
        WorkerProgram plan(WorkerContext context) throws IOException;
    }
}
