package io.tailrace.jobs;

import io.tailrace.jobs.internal.launch.JobRunner;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.shuffle.ShuffleProgram;
import java.util.List;

/**
 * Sends rows with equal keys to the same file. A key's file depends on its value and on the number of files alone.
 * Immutable.
 */
public final class ShuffleJob implements Job {
    private final ShuffleProgram.Request request;

    /**
     * Describes a shuffle.
     *
     * @param inputs files, folders or globs, of Parquet, CSV or Arrow IPC with the same columns
     * @param keys the key columns; with none, the rows are spread evenly
     * @param partitions how many files to write
     * @param output where to write them
     */
    public ShuffleJob(List<String> inputs, List<String> keys, int partitions, Output output) {
        PartFileWriter.checkCount(partitions);
        request = new ShuffleProgram.Request(List.copyOf(inputs), List.copyOf(keys), partitions, output);
    }

    @Override
    public JobResult run(JobOptions options) throws InterruptedException {
        return JobRunner.run(options, context -> new ShuffleProgram(request, context));
    }
}
