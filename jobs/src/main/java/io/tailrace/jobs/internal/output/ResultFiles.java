package io.tailrace.jobs.internal.output;

import io.tailrace.jobs.internal.duckdb.RowSchema;

/** Where a program's result goes: into the job's commit, or into the output of one task. */
public interface ResultFiles {
    /** Starts a result of {@code files} partitions. */
    PartFileWriter begin(OutputFolder destination, RowSchema rowSchema, int files) throws Exception;

    /** Starts a result of which each worker or task has a share, in no order. It writes that as {@link #ownFile}. */
    PartFileWriter beginShares(OutputFolder destination, RowSchema rowSchema) throws Exception;

    /** Takes the place of {@link #begin} where no partition is written. */
    void beginWithoutRows(OutputFolder destination, int files) throws Exception;

    /** The number of the partition that this worker or task writes, if each writes one. */
    int ownFile();

    /** Records the columns of a result, which {@link #begin} also does. */
    void describe(RowSchema rowSchema);
}
