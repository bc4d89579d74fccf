package io.tailrace.spark.internal;

import io.tailrace.cli.internal.JobCommand;
import io.tailrace.internal.wire.ProfileCodec;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobProgress;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Workers;
import java.io.PrintWriter;
import java.io.Serializable;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;

/** A worker that runs a command. */
record CommandTaskBody(SparkArguments arguments) implements BarrierTaskBody<CommandTaskBody.Yield, JobProgress> {
    /** @param summary the whole job's, from rank 0 alone */
    record Yield(@Nullable Summary summary, String printed) implements Serializable {}

    /** A {@link JobResult} that can travel. */
    @SuppressWarnings("ArrayRecordComponent") // It is only carried.
    record Summary(int workers, List<Part> parts, List<String> notes, byte[] profile) implements Serializable {
        record Part(String file, long rows, long bytes) implements Serializable {}

        JobResult toResult(Duration elapsed) {
            return new JobResult(
                    workers,
                    parts.stream()
                            .map(part -> new JobResult.Part(Path.of(part.file()), part.rows(), part.bytes()))
                            .toList(),
                    notes,
                    ProfileCodec.decode(profile),
                    elapsed);
        }
    }

    @Override
    public Yield run(SparkWorkerContext<JobProgress> seat) throws InterruptedException {
        // Arrow otherwise keeps only the last of a struct's fields that share a name.
        System.getProperties().putIfAbsent("arrow.struct.conflict.policy", "CONFLICT_APPEND");
        Printed printed = new Printed();
        CommandSpec parsed = arguments.parse(new PrintWriter(printed));
        parsed.findOption("--profile").setValue(null); // The driver writes it.
        if (seat.attempt() > 0) {
            checkNoResultHasAppeared(parsed);
        }
        JobCommand command = SparkArguments.command(parsed);
        List<String> notes = new ArrayList<>();
        JobOptions.Builder options = options(command.options(), seat, notes);
        if (parsed.findOption("--temp").getValue() == null) {
            options.temp(seat.temp());
        }
        JobResult result = command.job().run(options.build());
        if (seat.attempt() > 0) {
            notes.add("Spark ran the job " + (seat.attempt() + 1) + " times, because a worker was lost.");
        }
        return new Yield(seat.rank() == 0 ? summary(result, notes) : null, printed.text.toString());
    }

    /** The last attempt may have lost a worker just after its commit, but nothing tells its result from another job's. */
    private static void checkNoResultHasAppeared(CommandSpec parsed) {
        Path folder = parsed.findOption("--out").getValue();
        boolean overwrite = Boolean.TRUE.equals(parsed.findOption("--overwrite").getValue());
        if (folder != null && !overwrite && Files.exists(folder.resolve("_SUCCESS"))) {
            throw JobException.failed("The outcome is unknown, because a worker was lost and " + folder
                    + " now holds a whole result, which may be this job's or another's: check it, or run the job again "
                    + "with --overwrite.");
        }
    }

    private static JobOptions.Builder options(
            JobOptions.Builder options, SparkWorkerContext<JobProgress> seat, List<String> notes) {
        JobOptions asked = options.build();
        long grantedBytes = seat.memoryBytes();
        long askedBytes = asked.memoryBytes().orElse(grantedBytes * seat.neighbours()) / seat.neighbours();
        if (askedBytes > grantedBytes) {
            notes.add("Spark granted " + ((grantedBytes * seat.neighbours()) >> 20)
                    + "M outside an executor's heap, which is less than --memory: raise " + ExecutorMemoryGrant.OVERHEAD
                    + ".");
        }
        return options.workers(Workers.discovered(seat.workers(), seat.rank(), seat.listen(), seat::meet))
                .node(node -> node.secret(seat.secret()))
                .memoryBytes(Math.max(1, Math.min(askedBytes, grantedBytes)))
                .threads(asked.threads().orElse(seat.threads()))
                .progress(seat::report);
    }

    private static Summary summary(JobResult result, List<String> ownNotes) {
        List<String> notes = new ArrayList<>(result.notes());
        notes.addAll(ownNotes);
        return new Summary(
                result.workers(),
                result.parts().stream()
                        .map(part -> new Summary.Part(part.file().toString(), part.rows(), part.bytes()))
                        .toList(),
                notes,
                ProfileCodec.encode(result.profile()));
    }

    /** A result for standard output. It reaches the driver whole, so that a retry never prints a row twice. */
    private static final class Printed extends Writer {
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
