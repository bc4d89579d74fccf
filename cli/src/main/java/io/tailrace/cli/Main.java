package io.tailrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.Failures;
import io.tailrace.spec.Address;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** The {@code tailrace} command. */
@Command(
        name = "tailrace",
        description = "Shuffles, sorts and joins Parquet, CSV and Arrow files across workers.",
        synopsisSubcommandLabel = "COMMAND",
        mixinStandardHelpOptions = true,
        versionProvider = Main.Version.class,
        scope = CommandLine.ScopeType.INHERIT,
        sortOptions = false,
        abbreviateSynopsis = true,
        usageHelpWidth = 100,
        footer = {
            "%nExample:",
            "  tailrace shuffle orders.csv --by customer_id --partitions 4 --out by-customer",
            "%n'tailrace COMMAND --help' lists a command's flags."
        },
        subcommands = {
            ShuffleCommand.class,
            SortCommand.class,
            SqlCommand.class,
            ServeCommand.class,
        })
public final class Main {
    private static final int FAILED = 1;
    private static final int REFUSED = 2;

    private Main() {}

    public static void main(String[] arguments) {
        // Arrow otherwise keeps only the last of a struct's fields that share a name.
        System.setProperty("arrow.struct.conflict.policy", "CONFLICT_APPEND");
        // Unlike System.out, this stream's writer comes to know that a write failed.
        PrintWriter out = new PrintWriter(new FileOutputStream(FileDescriptor.out), false, UTF_8);
        PrintWriter err = new PrintWriter(new FileOutputStream(FileDescriptor.err), true, UTF_8);
        System.exit(Interrupts.during(() -> run(out, err, arguments)));
    }

    /** Runs a command on this thread, and returns its exit status. An interrupt stops it cleanly. */
    public static int run(PrintWriter out, PrintWriter err, String... arguments) {
        try {
            return commandLine().setOut(out).setErr(err).execute(arguments);
        } finally {
            out.flush();
            err.flush();
        }
    }

    /** Prints a failure as one sentence, and returns the exit status for it. */
    public static int explain(Throwable failure, boolean verbose, PrintWriter err) {
        JobException explained = Failures.explain(failure);
        err.println("tailrace: " + explained.getMessage());
        if (verbose) {
            failure.printStackTrace(err);
        }
        return explained.isRefusal() ? REFUSED : FAILED;
    }

    /** The commands and their flags. */
    public static CommandLine commandLine() {
        return new CommandLine(new Main())
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .registerConverter(Address.class, Values.converter(Address::parse))
                .registerConverter(Duration.class, Values.converter(Values::duration))
                .setParameterExceptionHandler((wrong, arguments) -> explain(
                        JobException.refused(sentence(wrong)),
                        false,
                        wrong.getCommandLine().getErr()))
                .setExecutionExceptionHandler((failure, command, parsed) -> explain(
                        failure,
                        Arrays.asList(parsed.originalArgs().toArray()).contains("--verbose"),
                        command.getErr()));
    }

    private static String sentence(ParameterException wrong) {
        String problem = Failures.reason(wrong).replace("Missing required subcommand", "There is no command");
        List<String> near =
                wrong instanceof UnmatchedArgumentException unmatched ? unmatched.getSuggestions() : List.of();
        return near.isEmpty()
                        || !((UnmatchedArgumentException) wrong)
                                .getUnmatched()
                                .get(0)
                                .matches("-.*|[a-z]+")
                ? problem + "; see '" + wrong.getCommandLine().getCommandSpec().qualifiedName() + " --help'."
                : problem + "; did you mean " + String.join(" or ", near) + "?";
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"tailrace " + Main.class.getPackage().getImplementationVersion()};
        }
    }
}
