package io.tailrace.spark.internal;

import static java.util.Objects.requireNonNull;

import io.tailrace.cli.internal.Commands;
import io.tailrace.cli.internal.JobCommand;
import io.tailrace.cli.internal.ProgressLine;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobProgress;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParseResult;

/** A command as Spark's driver runs it: it checks the flags, starts the cluster, and reports what the workers did. */
public final class SparkSubmitDriver {
    private static final long DEFAULT_MEMORY_BYTES = 1L << 30;

    private final ParseResult parsed;
    private final JobCommand command;
    private final SparkArguments arguments;
    private final JobOptions options;
    private final OptionalInt workers;

    private SparkSubmitDriver(ParseResult parsed, JobCommand command, SparkArguments arguments) {
        this.parsed = parsed;
        this.command = command;
        this.arguments = arguments;
        for (String flag : List.of("--peers", "--rank", "--listen", "--secret-file")) {
            if (parsed.hasMatchedOption(flag)) {
                throw JobException.refused(
                        "On Spark the workers find each other and make their own secret: leave out " + flag + ".");
            }
        }
        var unused = JobErrors.refuseIfInvalid(command::job);
        var unusedSpec = arguments.parse(new PrintWriter(Writer.nullWriter())); // What a task would refuse.
        options = JobErrors.refuseIfInvalid(() -> command.options().build());
        workers = parsed.hasMatchedOption("--workers")
                ? OptionalInt.of(options.workers().count())
                : OptionalInt.empty();
    }

    /** Returns the exit status. */
    public static int run(SparkConf conf, PrintWriter out, PrintWriter err, String... args) {
        try {
            return Commands.commandLine()
                    .setOut(out)
                    .setErr(err)
                    .setExecutionStrategy(parsed -> execute(conf, parsed))
                    .execute(args);
        } finally {
            out.flush();
            err.flush();
        }
    }

    private static int execute(SparkConf conf, ParseResult root) {
        Integer helpStatus = CommandLine.executeHelpRequest(root);
        if (helpStatus != null) {
            return helpStatus;
        }
        ParseResult parsed = root.subcommand();
        if (parsed == null || parsed.hasMatchedOption("--explain")) {
            return IsolatedClassLoader.call(() -> new CommandLine.RunLast().execute(root));
        }
        try {
            if (!(parsed.commandSpec().userObject() instanceof JobCommand command)) {
                throw JobException.refused("On Spark the command must be shuffle, sort or sql.");
            }
            SparkArguments arguments = new SparkArguments(
                    List.copyOf(root.originalArgs()),
                    Path.of("").toAbsolutePath().toString());
            new SparkSubmitDriver(parsed, command, arguments).runOn(conf);
            return 0;
        } catch (Exception e) {
            return Commands.explain(
                    e,
                    parsed.hasMatchedOption("--verbose"),
                    root.commandSpec().commandLine().getErr());
        }
    }

    private void runOn(SparkConf conf) throws InterruptedException {
        conf.setIfMissing("spark.app.name", "tailrace")
                // Progress comes with the heartbeats.
                .setIfMissing("spark.executor.heartbeatInterval", "1s")
                .setIfMissing("spark.ui.showConsoleProgress", "false");
        if (!conf.contains(ExecutorMemoryGrant.OVERHEAD_FACTOR)) {
            long bytes = options.memoryBytes().orElse(DEFAULT_MEMORY_BYTES) + ExecutorMemoryGrant.JVM_BYTES;
            conf.setIfMissing(ExecutorMemoryGrant.OVERHEAD, -Math.floorDiv(-bytes, 1L << 20) + "m");
        }
        Duration timeout = options.query().startTimeout();
        if (options.checkpoint().isPresent()) {
            try (JavaSparkContext spark = new JavaSparkContext(conf)) {
                CheckpointedRun run = new CheckpointedRun(spark.sc(), arguments, timeout);
                command.report(IsolatedClassLoader.call(() -> runTasks(run)));
            }
            return;
        }
        SlotAvailabilityCheck.check(conf, workers);
        try (JavaSparkContext spark = new JavaSparkContext(conf)) {
            BarrierStage stage = new BarrierStage(
                    spark.sc(), new SlotAvailabilityCheck(spark.sc(), timeout).await(workers), timeout);
            runStage(stage, new CommandTaskBody(arguments));
        }
    }

    private JobResult runTasks(CheckpointedRun run) {
        CommandSpec own = arguments.parse(parsed.commandSpec().commandLine().getOut());
        try (ProgressLine line = command.progressLine()) {
            return run.run(temp -> {
                JobRecipe.ConfiguredJob made = SparkArguments.configure(own, temp);
                return new JobRecipe.ConfiguredJob(
                        made.job(), made.options().toBuilder().progress(line).build());
            });
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw JobErrors.explain(e);
        }
    }

    private void runStage(BarrierStage stage, CommandTaskBody body) throws InterruptedException {
        PrintWriter out = parsed.commandSpec().commandLine().getOut();
        long startNanos = System.nanoTime();
        CommandTaskBody.TaskResult first;
        try (ProgressLine line = command.progressLine()) {
            first = stage.run(body, reports -> line.accept(merge(reports))).get(0);
        }
        out.print(first.stdout());
        if (out.checkError()) {
            throw JobException.failed("The result cannot be written to standard output.");
        }
        command.report(requireNonNull(first.summary()).toResult(Duration.ofNanos(System.nanoTime() - startNanos)));
    }

    /** The phase is that of the worker which is furthest behind. */
    private static JobProgress merge(List<JobProgress> reports) {
        return new JobProgress(
                reports.stream()
                        .min(Comparator.comparingDouble(JobProgress::fractionRead))
                        .orElseThrow()
                        .phase(),
                reports.stream().mapToDouble(JobProgress::fractionRead).sum() / reports.size(),
                reports.stream().mapToLong(JobProgress::rowsRead).sum(),
                reports.stream().mapToLong(JobProgress::rowsWritten).sum());
    }
}
