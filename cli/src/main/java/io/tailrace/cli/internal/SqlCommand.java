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
        description = "Run a DuckDB query on all the workers.",
        customSynopsis = "tailrace sql (JOB.sql | -c SQL) [--table NAME=INPUT]... [--out DIR] [--check] [FLAG...]",
        footer = {
            "%nExample:",
            "  tailrace sql -c 'SELECT item, sum(amount) FROM orders GROUP BY item' --table orders=orders.csv --workers 2"
        })
final class SqlCommand extends JobCommand {
    @Parameters(
            paramLabel = "JOB.sql",
            arity = "0..1",
            description =
                    "A query, after any views and macros that it uses. '-- exchange:' comments place its exchanges by hand.")
    private @Nullable Path file;

    @Option(names = "-c", paramLabel = "SQL", order = -7, description = "The job's text, in place of a file.")
    private @Nullable String text;

    @Option(
            names = "--param",
            paramLabel = "NAME=VALUE",
            order = -6,
            description = "The value of $NAME. It is always a value, never SQL.")
    private List<String> parameters = new ArrayList<>();

    @Option(
            names = "--table",
            paramLabel = "NAME=INPUT",
            order = -5,
            description =
                    "Names a file, folder or glob of Parquet, CSV, JSON Lines or Arrow IPC. Repeat it for each table.")
    private List<String> tables = new ArrayList<>();

    @Option(
            names = "--out",
            paramLabel = "DIR",
            order = -4,
            description =
                    "The folder or s3:// prefix for the result, or - for standard output. Without one, it is printed as CSV.")
    private @Nullable String folder;

    @Option(
            names = "--partitions",
            paramLabel = "N",
            order = -4,
            description = "How many files to write, in the result's order. Default: 1.")
    private int partitions = 1;

    @Option(
            names = "--check",
            order = -3,
            description = "Also run the file in one DuckDB, and fail if the answers differ.")
    private boolean check;

    @Option(names = "--explain", order = -2, description = "Print the stages and exchanges, and run nothing.")
    private boolean explain;

    @Override
    public SqlJob job() {
        SqlJob.Builder job = builder().partitions(partitions);
        for (String parameter : parameters) {
            int equals = parameter.indexOf('=');
            if (equals < 1) {
                throw new IllegalArgumentException("--param takes NAME=VALUE, not '" + parameter + "'.");
            }
            job.param(parameter.substring(0, equals), parameter.substring(equals + 1));
        }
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

    private SqlJob.Builder builder() {
        if (file != null && text == null) {
            return SqlJob.builder(file);
        } else if (file == null && text != null) {
            return SqlJob.builder("-c", text);
        }
        throw new IllegalArgumentException("Give either a job file or -c SQL" + (file == null ? "." : ", not both."));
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
