package io.tailrace.jobs.internal.launch;

import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;

/** What each worker of a job runs. */
@FunctionalInterface
public interface WorkerProgramFactory {
    /** Does what needs no peer, so that a wrong call is refused without waiting for one. */
    WorkerProgram plan(WorkerContext context) throws IOException;
}
