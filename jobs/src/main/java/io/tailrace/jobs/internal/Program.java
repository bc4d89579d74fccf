package io.tailrace.jobs.internal;

import java.io.IOException;

/** What each worker of a job runs. */
@FunctionalInterface
public interface Program {
    /** Does what needs no peer, so that a wrong call is refused without waiting for one. */
    Plan plan(Workspace workspace) throws IOException;
}
