package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.Output;
import io.tailrace.jobs.SqlJob;
import java.io.Writer;

/** Where the caller wants a job's result. */
public sealed interface Target {
    /** Part files. */
    record Folder(Output output) implements Target {}

    /** Text on a stream. */
    record Csv(Writer out) implements Target {}

    /** Arrow batches. */
    record Reader(SqlJob.ResultReader reader) implements Target {}
}
