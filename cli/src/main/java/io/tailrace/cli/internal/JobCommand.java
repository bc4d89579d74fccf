package io.tailrace.cli.internal;

import static io.tailrace.jobs.internal.error.JobErrors.refuseIfInvalid;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.Job;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** A command that runs a job, with the flags that every job has. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public abstract class JobCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Option(
            names = "--format",
            paramLabel = "FORMAT",
            description = "parquet, csv, arrow (an IPC file) or arrows (an IPC stream). Default: the input's.")
    private @Nullable Format format;

    @Option(
            names = "--output-compression",
            paramLabel = "CODEC",
            description = "Default: snappy for Parquet, and otherwise none.")
    private @Nullable String codec;

    @Option(names = "--overwrite", description = "Replace an earlier result, once the new one is complete.")
    private boolean overwrite;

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
        var unused = Optional.ofNullable(profile).map(ProfileFile::new);
        return options;
    }

    /** Prints the summary, and writes the profile. */
    public void report(JobResult result) {
        if (!quiet) {
            JobSummary.of(result).forEach(err()::println);
        }
        if (verbose) {
            err().println(result.profile());
        }
        if (profile != null) {
            new ProfileFile(profile).write(result.profile());
        }
    }

    /** Shows progress on standard error, unless the command is quiet. The caller closes it. */
    public final ProgressLine progressLine() {
        // Java cannot tell whether standard error is a terminal, so the launcher says.
        return new ProgressLine(
                quiet ? new PrintWriter(Writer.nullWriter()) : err(),
                Boolean.getBoolean("tailrace.terminal"),
                System::nanoTime);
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

    /** The output that the flags describe, in that folder. */
    final Output output(Path folder) {
        if (folder.toString().isEmpty() || folder.toString().matches("[a-z][a-z0-9]+:/.*")) {
            throw new IllegalArgumentException(
                    "Cannot write to '" + folder + "': give --out a folder on a local or shared file system.");
        }
        Output output = Output.to(folder);
        output = format == null ? output : output.withFormat(format);
        output = codec == null ? output : output.withCompression(codec);
        return overwrite ? output.withOverwrite() : output;
    }

    final boolean allowsPlainCsv() {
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
