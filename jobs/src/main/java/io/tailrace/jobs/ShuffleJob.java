package io.tailrace.jobs;

import io.tailrace.jobs.internal.checkpoint.TaskJob;
import io.tailrace.jobs.internal.checkpoint.WorkerLoop;
import io.tailrace.jobs.internal.input.Selection;
import io.tailrace.jobs.internal.launch.JobRunner;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.shuffle.ShuffleProgram;
import io.tailrace.spec.HashFunction;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Sends rows with equal keys to the same file. A key's file depends on its value and on the number of files alone.
 * Immutable.
 */
public final class ShuffleJob implements Job {
    static {
        TaskJob.register(ShuffleJob.class, ShuffleJob::tasks);
    }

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
                List.copyOf(inputs),
                Selection.ALL,
                List.copyOf(keys),
                OptionalInt.of(partitions),
                HashFunction.TAILRACE,
                output));
        PartFileWriter.checkCount(partitions);
    }

    /**
     * Describes a shuffle that chooses its own number of partitions. The output must be a stream, or be partitioned by
     * columns, or, if there are no keys, limit its files' size. Rows of one folder with equal keys are in one partition.
     */
    public ShuffleJob(List<String> inputs, List<String> keys, Output output) {
        this(new ShuffleProgram.Request(
                List.copyOf(inputs),
                Selection.ALL,
                List.copyOf(keys),
                OptionalInt.empty(),
                HashFunction.TAILRACE,
                output));
        if (output.stream().isEmpty()
                && output.partitionBy().isEmpty()
                && (output.maxFileBytes().isEmpty() || !keys.isEmpty())) {
            throw new IllegalArgumentException(
                    keys.isEmpty()
                            ? "A shuffle needs --partitions, --partition-by or --max-file-size."
                            : "A shuffle with --by needs --partitions or --partition-by.");
        }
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

    /**
     * The same shuffle, in which this function picks each key's file, so that file f holds Spark's or Iceberg's bucket f.
     * Default: {@link HashFunction#TAILRACE}.
     *
     * @throws IllegalArgumentException if another system's is given with no keys or no number of partitions, or Iceberg's with several keys
     */
    public ShuffleJob withHash(HashFunction hash) {
        if (hash != HashFunction.TAILRACE && request.keys().isEmpty()) {
            throw new IllegalArgumentException("A hash function needs a key: give --by.");
        }
        if (hash != HashFunction.TAILRACE && request.partitions().isEmpty()) {
            throw new IllegalArgumentException("A hash function needs a number of buckets: give --partitions.");
        }
        if (hash == HashFunction.ICEBERG && request.keys().size() > 1) {
            throw new IllegalArgumentException("An Iceberg bucket is of one column, not of "
                    + request.keys().size() + ".");
        }
        return with(request.selection(), hash);
    }

    private ShuffleJob with(Selection selection, HashFunction hash) {
        return new ShuffleJob(new ShuffleProgram.Request(
                request.inputs(), selection, request.keys(), request.partitions(), hash, request.output()));
    }

    @Override
    public JobResult run(JobOptions options) throws InterruptedException {
        return options.checkpoint().isPresent()
                ? WorkerLoop.run(tasks(), options)
                : JobRunner.run(options, context -> new ShuffleProgram(request, context));
    }

    private TaskJob tasks() {
        ShuffleProgram.Request job = new ShuffleProgram.Request(
                TaskJob.canonical(request.inputs()),
                request.selection(),
                request.keys(),
                request.partitions(),
                request.hash(),
                request.output());
        return new TaskJob(
                "shuffle " + List.of(job.inputs(), job.selection(), job.keys(), job.partitions(), job.hash()) + " to "
                        + TaskJob.describe(job.output()),
                Optional.of(job.output()),
                context -> new ShuffleProgram(job, context));
    }
}
