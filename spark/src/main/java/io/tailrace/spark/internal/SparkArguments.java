package io.tailrace.spark.internal;

import io.tailrace.cli.internal.Commands;
import io.tailrace.cli.internal.JobCommand;
import io.tailrace.jobs.JobException;
import java.io.PrintWriter;
import java.io.Serializable;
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
record SparkArguments(List<String> args, String workingFolder) implements Serializable {
    private static final String STANDARD_STREAM = "-";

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
                argument.setValue(location.equals(STANDARD_STREAM) ? location : absolute(location));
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

    static JobCommand command(CommandSpec parsed) {
        return (JobCommand) parsed.userObject();
    }

    /** An empty text or a URL is left as it is, for the job to read or refuse. */
    private String absolute(String path) {
        return path.isEmpty() || path.matches("(?s)[a-z][a-z0-9]+:/.*")
                ? path
                : Path.of(workingFolder).resolve(path).toString();
    }
}
