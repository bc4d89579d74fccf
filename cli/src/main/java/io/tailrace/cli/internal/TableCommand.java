package io.tailrace.cli.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A job that reads one table. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
abstract class TableCommand extends JobCommand {
    @Parameters(
            paramLabel = "INPUT",
            arity = "1..*",
            description =
                    "Files, folders, globs or s3:// paths of Parquet, CSV, JSON Lines or Arrow IPC; - is standard input.")
    private List<String> inputs;

    @Option(names = "--columns", paramLabel = "COL,...", description = "Read only these columns, in this order.")
    private List<String> columns = new ArrayList<>();

    @Option(names = "--where", paramLabel = "SQL", description = "Read only the rows that meet this condition.")
    private @Nullable String where;

    final Optional<List<String>> columns() {
        return columns.isEmpty() ? Optional.empty() : Optional.of(FlagValueParser.columns(columns));
    }

    final Optional<String> where() {
        return Optional.ofNullable(where);
    }

    final List<String> inputs() {
        return inputs;
    }
}
