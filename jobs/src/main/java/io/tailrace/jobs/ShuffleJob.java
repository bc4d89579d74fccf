package io.tailrace.jobs;

import io.tailrace.jobs.internal.input.Selection;
import io.tailrace.jobs.internal.launch.JobRunner;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.shuffle.ShuffleProgram;
import io.tailrace.spec.HashFunction;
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
        this(new ShuffleProgram.Request(
                List.copyOf(inputs), Selection.ALL, List.copyOf(keys), partitions, HashFunction.TAILRACE, output));
        PartFileWriter.checkCount(partitions);
    }

    private ShuffleJob(ShuffleProgram.Request request) {
        this.request = request;
    }

    /** The same shuffle, which reads and writes only these columns. They must include the keys. */
    public ShuffleJob withColumns(List<String> columns) {
        return with(request.selection().withColumns(columns), request.hash());
    }

    /** The same shuffle, of only the rows for which this DuckDB expression is true. */
    public ShuffleJob withWhere(String condition) {
        return with(request.selection().withWhere(condition), request.hash());
    }

    private ShuffleJob with(Selection selection, HashFunction hash) {
        return new ShuffleJob(new ShuffleProgram.Request(
                request.inputs(), selection, request.keys(), request.partitions(), hash, request.output()));
    }

    @Override
    public JobResult run(JobOptions options) throws InterruptedException {
        return JobRunner.run(options, context -> new ShuffleProgram(request, context));
    }
}
