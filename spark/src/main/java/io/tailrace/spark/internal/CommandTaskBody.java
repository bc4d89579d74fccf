package io.tailrace.spark.internal;

import io.tailrace.internal.storage.Storage;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobProgress;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Workers;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Serializable;
import java.io.Writer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;

/** A worker that runs a command. */
record CommandTaskBody(SparkArguments arguments) implements BarrierTaskBody<CommandTaskBody.TaskResult, JobProgress> {
    /** @param summary the whole job's, from rank 0 alone */
    record TaskResult(@Nullable Summary summary, String stdout) implements Serializable {}

    /** A {@link JobResult} in serializable form. */
    record Summary(
            int workers,
            List<Part> parts,
            List<String> notes,
            SerializableProfile profile,
            List<Column> columns,
            List<Long> rowsReadByWorker,
            long printedRows)
            implements Serializable {
        record Part(String file, long rows, long bytes, String location) implements Serializable {}

        record Column(String name, String type) implements Serializable {}

        JobResult toResult(Duration elapsed) {
            return new JobResult(
                    workers,
                    parts.stream()
                            .map(part -> new JobResult.Part(
                                    Path.of(part.file()), part.rows(), part.bytes(), part.location()))
                            .toList(),
                    notes,
                    profile.decode(),
                    elapsed,
                    columns.stream()
                            .map(column -> new JobResult.Column(column.name(), column.type()))
                            .toList(),
                    rowsReadByWorker,
                    printedRows);
        }
    }

    @Override
    public TaskResult run(SparkWorkerContext<JobProgress> worker) throws InterruptedException, IOException {
        StdoutBuffer stdout = new StdoutBuffer();
        CommandSpec parsed = arguments.parse(new PrintWriter(stdout));
        if (worker.attempt() > 0) {
            checkNoResultHasAppeared(parsed);
        }
        JobRecipe.ConfiguredJob made = SparkArguments.configure(parsed, worker.temp());
        List<String> notes = new ArrayList<>();
        JobResult result = made.job().run(options(made.options(), worker, notes));
        if (worker.attempt() > 0) {
            notes.add("Spark ran the job " + (worker.attempt() + 1) + " times, because a worker was lost.");
        }
        return new TaskResult(worker.rank() == 0 ? summary(result, notes) : null, stdout.text.toString());
    }

    /** The last attempt may have lost a worker just after its commit, but its result cannot be told from another job's. */
    private static void checkNoResultHasAppeared(CommandSpec parsed) throws IOException {
        Object folder = parsed.findOption("--out").getValue();
        boolean overwrite = Boolean.TRUE.equals(parsed.findOption("--overwrite").getValue());
        if (folder != null && !overwrite && holdsResult(folder.toString())) {
            throw JobException.failed("The outcome is unknown, because a worker was lost and " + folder
                    + " now holds a whole result, which may be this job's or another's: check it, or run the job again "
                    + "with --overwrite.");
        }
    }

    private static boolean holdsResult(String location) throws IOException {
        try (Storage storage = Storage.open(location)) {
            return storage.find(location.replaceFirst("/?$", "/_SUCCESS")).isPresent();
        }
    }

    private static JobOptions options(
            JobOptions requested, SparkWorkerContext<JobProgress> worker, List<String> notes) {
        MemoryShare share = worker.acquireMemory();
        share.shortfall(requested).ifPresent(notes::add);
        return requested.toBuilder()
                .workers(Workers.discovered(
                        worker.workers(), worker.rank(), worker.listenAddress(), worker::exchangeAddresses))
                .node(node -> node.secret(worker.secret()))
                .memoryBytes(share.budgetBytes(requested))
                .threads(requested.threads().orElse(worker.threads()))
                .progress(worker::report)
                .build();
    }

    private static Summary summary(JobResult result, List<String> ownNotes) {
        List<String> notes = new ArrayList<>(result.notes());
        notes.addAll(ownNotes);
        return new Summary(
                result.workers(),
                result.parts().stream()
                        .map(part ->
                                new Summary.Part(part.file().toString(), part.rows(), part.bytes(), part.location()))
                        .toList(),
                notes,
                new SerializableProfile(result.profile()),
                result.columns().stream()
                        .map(column -> new Summary.Column(column.name(), column.type()))
                        .toList(),
                result.rowsReadByWorker(),
                result.printedRows());
    }

    /** A result for standard output. It reaches the driver whole, so that a retry never prints a row twice. */
    private static final class StdoutBuffer extends Writer {
        private static final int MAX_CHARS = 32 << 20;

        private final StringBuilder text = new StringBuilder();

        @Override
        public void write(char[] chars, int offset, int length) {
            if (text.length() + length > MAX_CHARS) {
                throw JobException.refused("The result is more than the " + (MAX_CHARS >> 20)
                        + "M of text that Spark's driver prints: give --out.");
            }
            text.append(chars, offset, length);
        }

        @Override
        public void flush() {}

        @Override
        public void close() {}
    }
}
