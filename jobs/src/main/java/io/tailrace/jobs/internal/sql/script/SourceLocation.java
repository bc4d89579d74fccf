package io.tailrace.jobs.internal.sql.script;

import io.tailrace.jobs.JobException;

/** A line of a job file, counted from 1. */
public record SourceLocation(String file, int line) {
    /** A refusal that names this line. */
    public JobException refusal(String problem) {
        return JobException.refused(describe(problem));
    }

    public String describe(String problem) {
        return file + ", line " + line + ": " + problem;
    }
}
