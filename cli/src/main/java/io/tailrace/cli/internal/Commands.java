package io.tailrace.cli.internal;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.spec.Address;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** The commands, and how their failures become a sentence and an exit status. */
@Command(
        name = "tailrace",
        description = "Shuffles, sorts and joins Parquet, CSV, JSON Lines and Arrow files across workers.",
        synopsisSubcommandLabel = "COMMAND",
        mixinStandardHelpOptions = true,
        versionProvider = Commands.Version.class,
        scope = CommandLine.ScopeType.INHERIT,
        sortOptions = false,
        abbreviateSynopsis = true,
        usageHelpWidth = 100,
        footer = {
            "%nExample:",
            "  tailrace shuffle orders.csv --by customer_id --partitions 4 --out by-customer",
            "%n'tailrace COMMAND --help' lists a command's flags."
        })
public final class Commands {
    private static final int FAILED = 1;
    private static final int REFUSED = 2;
    private static final List<Class<?>> ALL =
            List.of(ShuffleCommand.class, SortCommand.class, SqlCommand.class, ServeCommand.class);

    private Commands() {}

    /** Every command, with its flags. */
    public static CommandLine commandLine() {
        return withFlagsOf(name -> true);
    }

    /** Reading a command's flags takes much of the start-up, so commands that the arguments do not name are only listed. */
    public static CommandLine commandLineFor(String... arguments) {
        return withFlagsOf(List.of(arguments)::contains);
    }

    /** Whether the arguments seem to run a job. It is a guess, made before the arguments are parsed. */
    public static boolean runsAJob(String... arguments) {
        List<String> words = List.of(arguments);
        return words.size() > 1 && !words.get(0).equals("serve") && !words.contains("--help") && !words.contains("-h");
    }

    /** Prints a failure as one sentence, and returns the exit status for it. */
    public static int explain(Throwable failure, boolean verbose, PrintWriter err) {
        JobException explained = JobErrors.explain(failure);
        err.println("tailrace: " + explained.getMessage());
        if (verbose) {
            failure.printStackTrace(err);
        }
        return explained.isRefusal() ? REFUSED : FAILED;
    }

    private static CommandLine withFlagsOf(Predicate<String> needed) {
        CommandLine root = new CommandLine(new Commands());
        for (Class<?> type : ALL) {
            Command command = type.getAnnotation(Command.class);
            root.addSubcommand(command.name(), needed.test(command.name()) ? type : listed(command));
        }
        return root.setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .registerConverter(Address.class, FlagValueParser.converter(Address::parse))
                .registerConverter(Duration.class, FlagValueParser.converter(FlagValueParser::duration))
                .setParameterExceptionHandler((wrong, arguments) -> explain(
                        JobException.refused(sentence(wrong)),
                        false,
                        wrong.getCommandLine().getErr()))
                .setExecutionExceptionHandler((failure, command, parsed) ->
                        explain(failure, parsed.originalArgs().contains("--verbose"), command.getErr()));
    }

    private static CommandSpec listed(Command command) {
        CommandSpec spec = CommandSpec.create();
        spec.usageMessage().description(command.description());
        return spec;
    }

    private static String sentence(ParameterException wrong) {
        String problem = JobErrors.reason(wrong).replace("Missing required subcommand", "There is no command");
        // A path or a number is no misspelt command or flag.
        if (wrong instanceof UnmatchedArgumentException unmatched
                && !unmatched.getSuggestions().isEmpty()
                && unmatched.getUnmatched().get(0).matches("-.*|[a-z]+")) {
            return problem + "; did you mean " + String.join(" or ", unmatched.getSuggestions()) + "?";
        }
        return problem + "; see '" + wrong.getCommandLine().getCommandSpec().qualifiedName() + " --help'.";
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"tailrace " + Commands.class.getPackage().getImplementationVersion()};
        }
    }
}
