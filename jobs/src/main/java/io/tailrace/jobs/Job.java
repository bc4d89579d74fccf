package io.tailrace.jobs;

/** Work over files that every worker runs alike, knowing only its rank and its peers. Later releases may add kinds. */
public sealed interface Job permits ShuffleJob, SortJob, SqlJob {
    /**
     * Runs this process's workers, and returns when the whole job has succeeded. A job that fails or is interrupted
     * leaves no output and no temporary files, and returns within 10 seconds: a thread that DuckDB or a file system does
     * not release is left behind as a daemon, with the memory that it holds.
     *
     * @throws JobException with one sentence that names the file, column or peer at fault
     */
    JobResult run(JobOptions options) throws InterruptedException;
}
