package io.tailrace.jobs;

import io.tailrace.jobs.internal.checkpoint.TaskJob;
import io.tailrace.jobs.internal.checkpoint.WorkerLoop;
import io.tailrace.jobs.internal.input.Selection;
import io.tailrace.jobs.internal.launch.JobRunner;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.sort.SortProgram;
import io.tailrace.spec.SortKey;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * Sorts rows into files of about equal length, which are in order when read by name. Rows with equal keys come in any
 * order, and may span neighbouring files. Immutable.
 */
public final class SortJob implements Job {
    static {
        TaskJob.register(SortJob.class, SortJob::tasks);
    }

    private final SortProgram.Request request;

    /**
     * Describes a sort that keeps every row.
     *
     * @param inputs files, folders or globs, of Parquet, CSV or Arrow IPC with the same columns
     * @param keys the order
     * @param partitions how many files to write
     * @param output where to write them
     */
    public SortJob(List<String> inputs, List<SortKey> keys, int partitions, Output output) {
        this(inputs, keys, OptionalInt.of(partitions), output);
        PartFileWriter.checkCount(partitions);
    }

    /**
     * Describes a sort into one file or, if the output is partitioned by columns or limits its files' size, into as many as
     * that needs. The files of each folder are in order.
     */
    public SortJob(List<String> inputs, List<SortKey> keys, Output output) {
        this(inputs, keys, OptionalInt.empty(), output);
    }

    private SortJob(List<String> inputs, List<SortKey> keys, OptionalInt partitions, Output output) {
        this(new SortProgram.Request(
                List.copyOf(inputs), Selection.ALL, List.copyOf(keys), partitions, 0, OptionalLong.empty(), output));
        if (keys.isEmpty()) {
            throw new IllegalArgumentException("A sort needs at least one key.");
        }
    }

    private SortJob(SortProgram.Request request) {
        this.request = request;
    }

    /** The same sort, which skips its first rows. */
    public SortJob withOffset(long rows) {
        return with(request.selection(), checkNotNegative("offset", rows), request.limit());
    }

    /** The same sort, which keeps at most this many rows after its offset. */
    public SortJob withLimit(long rows) {
        return with(request.selection(), request.offset(), OptionalLong.of(checkNotNegative("limit", rows)));
    }

    /** The same sort, which reads and writes only these columns. They must include the keys. */
    public SortJob withColumns(List<String> columns) {
        return with(request.selection().withColumns(columns), request.offset(), request.limit());
    }

    /** The same sort, of only the rows for which this DuckDB expression is true. */
    public SortJob withWhere(String condition) {
        return with(request.selection().withWhere(condition), request.offset(), request.limit());
    }

    @Override
    public JobResult run(JobOptions options) throws InterruptedException {
        return options.checkpoint().isPresent()
                ? WorkerLoop.run(tasks(), options)
                : JobRunner.run(options, context -> new SortProgram(request, context));
    }

    private TaskJob tasks() {
        SortProgram.Request job = new SortProgram.Request(
                TaskJob.canonical(request.inputs()),
                request.selection(),
                request.keys(),
                request.partitions(),
                request.offset(),
                request.limit(),
                request.output());
        return new TaskJob(
                "sort "
                        + List.of(
                                job.inputs(), job.selection(), job.keys(), job.partitions(), job.offset(), job.limit())
                        + " to " + TaskJob.describe(job.output()),
                Optional.of(job.output()),
                context -> new SortProgram(job, context));
    }

    private SortJob with(Selection selection, long offset, OptionalLong limit) {
        return new SortJob(new SortProgram.Request(
                request.inputs(), selection, request.keys(), request.partitions(), offset, limit, request.output()));
    }

    private static long checkNotNegative(String what, long rows) {
        if (rows < 0) {
            throw new IllegalArgumentException("The " + what + " cannot be negative.");
        }
        return rows;
    }
}
