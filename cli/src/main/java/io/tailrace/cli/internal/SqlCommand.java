package io.tailrace.cli.internal;

import static io.tailrace.jobs.internal.error.JobErrors.refuseIfInvalid;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.SqlJob;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code tailrace sql}. */
@Command(
        name = "sql",
        description = "Run DuckDB SQL on every worker, in stages joined by exchanges.",
        customSynopsis = "tailrace sql JOB.sql --table NAME=INPUT... [--out DIR] [--check] [FLAG...]",
        footer = {
            "%nExample:",
            "  tailrace sql job.sql --table orders=orders.csv --table customers=customers.csv --workers 2 --check"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class SqlCommand extends JobCommand {
    @Parameters(paramLabel = "JOB.sql", description = "SQL in which '-- exchange:' comments turn views into stages.")
    private Path file;

    @Option(
            names = "--table",
            paramLabel = "NAME=INPUT",
            order = -5,
            description = "Names a file, folder or glob of Parquet, CSV or Arrow IPC. Repeat it for each table.")
    private List<String> tables = new ArrayList<>();

    @Option(
            names = "--out",
            paramLabel = "DIR",
            order = -4,
            description = "The folder for the result. Without one, it is printed as CSV.")
    private @Nullable Path folder;

    @Option(
            names = "--check",
            order = -3,
            description = "Also run the file in one DuckDB, and fail if the answers differ.")
    private boolean check;

    @Option(names = "--explain", order = -2, description = "Print the stages and exchanges, and run nothing.")
    private boolean explain;

    @Override
    public SqlJob job() {
        SqlJob.Builder job = SqlJob.builder(file);
        for (String table : tables) {
            int equals = table.indexOf('=');
            if (equals < 1 || equals == table.length() - 1) {
                throw new IllegalArgumentException("--table takes NAME=INPUT, not '" + table + "'.");
            }
            job.table(table.substring(0, equals), table.substring(equals + 1));
        }
        if (folder != null) {
            job.output(output(folder));
        } else if (!allowsPlainCsv()) {
            throw new IllegalArgumentException(
                    "A result is printed as plain CSV: give --out for another format or a codec.");
        } else {
            job.printTo(out());
        }
        return (check ? job.check() : job).build();
    }

    @Override
    public Integer call() throws InterruptedException {
        if (!explain) {
            return super.call();
        }
        out().print(refuseIfInvalid(this::job)
                .explain(refuseIfInvalid(this::options).build()));
        if (out().checkError()) {
            throw JobException.failed("Cannot print the plan (the output is closed or full).");
        }
        return 0;
    }
}
