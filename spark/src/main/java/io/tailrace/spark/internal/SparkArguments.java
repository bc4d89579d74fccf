package io.tailrace.spark.internal;

import io.tailrace.cli.internal.Commands;
import io.tailrace.cli.internal.JobCommand;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParseResult;

/**
 * A command as it was typed, which each worker parses.
 *
 * @param workingFolder the driver's working folder, since an executor has another
 */
record SparkArguments(List<String> args, String workingFolder) implements JobRecipe {
    private static final String STANDARD_STREAM = "-";

    /** The flags whose files the driver writes. */
    private static final List<String> DRIVERS_REPORTS = List.of("--profile", "--summary");

    /** For a task, which prints nothing. */
    @Override
    public ConfiguredJob make(Path temp) {
        return configure(parse(new PrintWriter(Writer.nullWriter())), temp);
    }

    /** The command with every path made absolute. It prints to {@code out}. */
    CommandSpec parse(PrintWriter out) {
        ParseResult parsed = Commands.commandLine()
                .setOut(out)
                .parseArgs(args.toArray(String[]::new))
                .subcommand();
        for (ArgSpec argument : new LinkedHashSet<>(parsed.matchedArgs())) {
            Object value = argument.getValue();
            if (value instanceof Path path) {
                argument.setValue(Path.of(absolute(path.toString())));
            } else if (value instanceof String location && argument.paramLabel().equals("DIR")) {
                boolean isStandardOutput = location.equals(STANDARD_STREAM)
                        && argument.equals(parsed.commandSpec().findOption("--out"));
                argument.setValue(isStandardOutput ? location : absolute(location));
            } else if (value instanceof List<?> items && argument.paramLabel().endsWith("INPUT")) {
                boolean named = argument.paramLabel().contains("=");
                argument.setValue(items.stream()
                        .map(String::valueOf)
                        .map(item -> {
                            int start = named ? item.indexOf('=') + 1 : 0;
                            if (item.substring(start).equals(STANDARD_STREAM)) {
                                throw JobException.refused(
                                        "Spark's executors cannot read the driver's standard input: save it to a shared file.");
                            }
                            return item.substring(0, start) + absolute(item.substring(start));
                        })
                        .toList());
            }
        }
        return parsed.commandSpec();
    }

    /** The job of a parsed command, which writes no reports. */
    static ConfiguredJob configure(CommandSpec parsed, Path temp) {
        // Arrow otherwise keeps only the last of a struct's fields that share a name.
        System.getProperties().putIfAbsent("arrow.struct.conflict.policy", "CONFLICT_APPEND");
        DRIVERS_REPORTS.forEach(flag -> parsed.findOption(flag).setValue(null));
        JobCommand command = (JobCommand) parsed.userObject();
        JobOptions.Builder options = command.options();
        if (parsed.findOption("--temp").getValue() == null) {
            options.temp(temp);
        }
        return new ConfiguredJob(command.job(), options.build());
    }

    /** An empty text or a URL is left as it is, for the job to read or refuse. */
    private String absolute(String path) {
        return path.isEmpty() || path.matches("(?s)[a-z][a-z0-9]+:/.*")
                ? path
                : Path.of(workingFolder).resolve(path).toString();
    }
}
