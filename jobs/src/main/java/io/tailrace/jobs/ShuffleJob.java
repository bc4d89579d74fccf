package io.tailrace.jobs;

import io.tailrace.jobs.internal.JobRunner;
import io.tailrace.jobs.internal.output.PartFiles;
import io.tailrace.jobs.internal.shuffle.ShufflePlan;
import java.util.List;

/**
 * Sends rows with equal keys to the same file. A key's file depends on its value and on the number of files alone.
 *
 * @param inputs files, folders or globs, of Parquet, CSV or Arrow IPC with the same columns
 * @param keys the key columns; with none, the rows are spread evenly
 * @param partitions how many files to write
 * @param output where to write them
 */
public record ShuffleJob(List<String> inputs, List<String> keys, int partitions, Output output) implements Job {
    public ShuffleJob {
        inputs = List.copyOf(inputs);
        keys = List.copyOf(keys);
        PartFiles.checkCount(partitions);
    }

    @Override
    public JobResult run(JobOptions options) throws InterruptedException {
        return JobRunner.run(options, workspace -> new ShufflePlan(this, workspace));
    }
}
