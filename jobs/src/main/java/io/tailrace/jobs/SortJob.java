package io.tailrace.jobs;

import io.tailrace.jobs.internal.JobRunner;
import io.tailrace.jobs.internal.output.PartFiles;
import io.tailrace.jobs.internal.sort.SortPlan;
import io.tailrace.spec.SortKey;
import java.util.List;
import java.util.OptionalLong;

/**
 * Sorts rows into files of about equal length, which are in order when read by name. Rows with equal keys come in any
 * order, and may span neighbouring files.
 *
 * @param inputs files, folders or globs, of Parquet, CSV or Arrow IPC with the same columns
 * @param keys the order
 * @param partitions how many files to write
 * @param offset how many rows to pass over
 * @param limit the most rows to keep after those
 * @param output where to write them
 */
public record SortJob(
        List<String> inputs, List<SortKey> keys, int partitions, long offset, OptionalLong limit, Output output)
        implements Job {
    public SortJob {
        inputs = List.copyOf(inputs);
        keys = List.copyOf(keys);
        PartFiles.checkCount(partitions);
        if (keys.isEmpty()) {
            throw new IllegalArgumentException("A sort needs at least one key.");
        }
        if (offset < 0 || limit.orElse(0) < 0) {
            throw new IllegalArgumentException("The " + (offset < 0 ? "offset" : "limit") + " cannot be negative.");
        }
    }

    /** Keeps every row. */
    public SortJob(List<String> inputs, List<SortKey> keys, int partitions, Output output) {
        this(inputs, keys, partitions, 0, OptionalLong.empty(), output);
    }

    @Override
    public JobResult run(JobOptions options) throws InterruptedException {
        return JobRunner.run(options, workspace -> new SortPlan(this, workspace));
    }
}
