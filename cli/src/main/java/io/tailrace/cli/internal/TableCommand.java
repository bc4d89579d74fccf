package io.tailrace.cli.internal;

import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Parameters;

/** A job that reads one table. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
abstract class TableCommand extends JobCommand {
    @Parameters(
            paramLabel = "INPUT",
            arity = "1..*",
            description = "Files, folders or globs of Parquet, CSV or Arrow IPC.")
    private List<String> inputs;

    final Optional<List<String>> columns() {
        return Optional.empty();
    }

    final Optional<String> where() {
        return Optional.empty();
    }

    final List<String> inputs() {
        return inputs;
    }
}
