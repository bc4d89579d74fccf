package io.tailrace.cli.internal;

import static io.tailrace.jobs.internal.error.JobErrors.refuseIfInvalid;

import io.tailrace.internal.storage.Storage;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.Job;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** A command that runs a job, with the flags that every job has. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public abstract class JobCommand implements Callable<Integer> {
    private static final Pattern URI = Pattern.compile("(?s)[a-z][a-z0-9]+:/.*");

    /** Known once the job has been described, if it has one. */
    private @Nullable Output output;

    private @Nullable ProgressLine progressLine;

    @Spec
    private CommandSpec spec;

    @Option(
            names = "--format",
            paramLabel = "FORMAT",
            description = "parquet, csv, jsonl, arrow (an IPC file) or arrows (an IPC stream). Default: the input's.")
    private @Nullable Format format;

    @Option(
            names = "--output-compression",
            paramLabel = "CODEC",
            description = "Default: snappy for Parquet, and otherwise none.")
    private @Nullable String codec;

    @Option(
            names = "--partition-by",
            paramLabel = "COL,...",
            description = "Write into COL=value folders, as Hive and Spark do.")
    private List<String> partitionBy = new ArrayList<>();

    @Option(
            names = "--max-file-size",
            paramLabel = "SIZE",
            description = "Start another file at about this size, such as 128M.")
    private @Nullable String maxFileSize;

    @Option(names = "--overwrite", description = "Replace an earlier result, once the new one is complete.")
    private boolean overwrite;

    @Option(
            names = "--checkpoint",
            paramLabel = "DIR",
            description =
                    "Store each stage's rows in this folder or s3:// prefix, so that the same command can resume.")
    private @Nullable String checkpoint;

    @Option(
            names = "--memory",
            paramLabel = "SIZE",
            description = "This process's budget, such as 512M or 2G. Default: half of the machine or container.")
    private @Nullable String memory;

    @Option(names = "--threads", paramLabel = "N", description = "How many processors to keep busy. Default: all.")
    private @Nullable Integer threads;

    @Option(names = "--temp", paramLabel = "DIR", description = "Where to spill. Default: TMPDIR, or /tmp.")
    private @Nullable Path temp;

    @Option(
            names = "--spill-quota",
            paramLabel = "SIZE",
            description = "The most to spill. Default: what the disk holds.")
    private @Nullable String spillQuota;

    @Option(names = "--profile", paramLabel = "FILE", description = "Write the whole job's profile, as .json or .html.")
    private @Nullable Path profile;

    @Option(
            names = "--summary",
            paramLabel = "FILE",
            description = "On success, write the result's rows, files and columns as JSON. - is standard output.")
    private @Nullable String summary;

    @Option(
            names = {"-q", "--quiet"},
            description = "Print no progress and no summary.")
    private boolean quiet;

    @Option(names = "--verbose", description = "Also print the profile, and a stack trace with an error.")
    private boolean verbose;

    @CommandLine.Mixin
    private InputFlags input = new InputFlags();

    @CommandLine.ArgGroup(validate = false, heading = "%nWorkers:%n")
    private WorkerFlags workers = new WorkerFlags();

    @CommandLine.ArgGroup(validate = false, heading = "%nSecurity:%n")
    private SecurityFlags security = new SecurityFlags();

    /** The job that the arguments describe. It throws {@link IllegalArgumentException} if they are wrong. */
    public abstract Job job();

    /** The options that the flags and the environment give. It throws {@link IllegalArgumentException} if they are wrong. */
    public final JobOptions.Builder options() {
        Map<String, String> environment = System.getenv();
        JobOptions.Builder options = JobOptions.builder();
        input.applyTo(options);
        workers.applyTo(options, environment);
        security.applyTo(options, environment);
        Optional.ofNullable(memory).ifPresent(size -> options.memoryBytes(FlagValueParser.bytes("--memory", size)));
        Optional.ofNullable(spillQuota)
                .ifPresent(size -> options.spillQuotaBytes(FlagValueParser.bytes("--spill-quota", size)));
        Optional.ofNullable(threads).ifPresent(options::threads);
        Optional.ofNullable(temp).ifPresent(options::temp);
        Optional.ofNullable(checkpoint).ifPresent(options::checkpoint);
        var unused = Optional.ofNullable(profile).map(ProfileFile::new);
        var unusedSummary = summaryFile();
        return options;
    }

    private Optional<ReportFile> summaryFile() {
        if (summary != null && URI.matcher(summary).matches()) {
            throw new IllegalArgumentException("--summary takes a local file, or - for standard output.");
        }
        return Optional.ofNullable(summary)
                .filter(name -> !name.equals("-"))
                .map(name -> new ReportFile("summary", Path.of(name)));
    }

    /** Prints the summary, and writes the reports that the flags ask for. */
    public void report(JobResult result) {
        if (!quiet) {
            JobSummary.of(result, output).stream()
                    .filter(line -> progressLine == null || !progressLine.hasShown(line))
                    .forEach(err()::println);
        }
        if (verbose) {
            err().println(result.profile());
            result.tasks()
                    .forEach(stage ->
                            err().println("Stage " + stage.stage() + ": " + JobSummary.describe(List.of(stage))));
        }
        if (profile != null) {
            new ProfileFile(profile).write(result);
        }
        summaryFile().ifPresent(file -> file.write(JobSummary.json(result)));
        if ("-".equals(summary)) {
            out().print(JobSummary.json(result));
            if (out().checkError()) {
                throw JobException.failed(
                        "The job succeeded, but its summary cannot be printed (the output is closed or full).");
            }
        }
    }

    /** Shows progress on standard error, unless the command is quiet. The caller closes it. */
    public final ProgressLine progressLine() {
        // Java cannot tell whether standard error is a terminal, so the launcher says.
        progressLine = new ProgressLine(
                quiet ? new PrintWriter(Writer.nullWriter()) : err(),
                Boolean.getBoolean("tailrace.terminal"),
                System::nanoTime);
        return progressLine;
    }

    @Override
    public Integer call() throws InterruptedException {
        Job job = refuseIfInvalid(this::job);
        JobOptions.Builder options = refuseIfInvalid(this::options);
        JobResult result;
        try (ProgressLine progress = progressLine()) {
            result = job.run(options.progress(progress).build());
        }
        report(result);
        return 0;
    }

    /** The output that the flags describe, at the value of {@code --out}. */
    final Output output(String location) {
        Output chosen = destination(location).withPartitionBy(FlagValueParser.columns(partitionBy));
        chosen = format == null ? chosen : chosen.withFormat(format);
        chosen = codec == null ? chosen : chosen.withCompression(codec);
        chosen = maxFileSize == null
                ? chosen
                : chosen.withMaxFileBytes(FlagValueParser.bytes("--max-file-size", maxFileSize));
        chosen = overwrite ? chosen.withOverwrite() : chosen;
        output = chosen;
        return chosen;
    }

    private Output destination(String location) {
        if (location.equals("-")) {
            if ("-".equals(summary)) {
                throw new IllegalArgumentException(
                        "--out and --summary cannot both be standard output: give one a file.");
            }
            return Output.toStream(StandardOutput.bytesOf(out()));
        }
        if (Storage.isS3(location)) {
            return Output.toS3(location);
        }
        if (location.isEmpty() || URI.matcher(location).matches()) {
            throw new IllegalArgumentException("Cannot write to '" + location.replaceFirst("(?s)/[^/]*@.*", "/...")
                    + "': give --out an s3:// prefix, or a folder on a local or shared file system.");
        }
        return Output.to(Path.of(location));
    }

    final boolean allowsPlainCsv() {
        if (!partitionBy.isEmpty() || maxFileSize != null) {
            throw new IllegalArgumentException("--partition-by and --max-file-size are for files: give --out.");
        }
        return (format == null || format == Format.CSV) && codec == null;
    }

    /** Standard output. */
    final PrintWriter out() {
        return spec.commandLine().getOut();
    }

    /** Standard error. */
    final PrintWriter err() {
        return spec.commandLine().getErr();
    }
}
