package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.sql.script.SourceLocation;
import io.tailrace.jobs.internal.sql.script.SqlStatement;
import java.io.IOException;
import java.sql.SQLException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Gives DuckDB's errors their place in the job file. Any other failure is left as it is. */
public final class SqlErrors {
    private static final Pattern OF_DUCKDB = Pattern.compile("^[A-Z][\\w ]* Error: ");
    private static final Pattern LINE = Pattern.compile("(?m)^LINE (\\d{1,9}):");
    private static final Pattern HINT = Pattern.compile("(?m)^(Candidate bindings: .*|Did you mean \"[^.\"]*\"\\?)$");
    private static final Pattern NO_TABLE = Pattern.compile("Table with name \"?(.*?)\"? does not exist");

    private SqlErrors() {}

    /** A refusal, for a statement that DuckDB cannot parse or bind. */
    public static JobException whileChecking(SqlStatement statement, JobException failure) {
        if (!isOfDuckDb(failure)) {
            return failure;
        }
        String whole = String.valueOf(failure.getCause());
        String message = String.valueOf(failure.getMessage());
        Matcher table = NO_TABLE.matcher(message);
        Matcher hint = HINT.matcher(whole);
        if (table.find()) {
            message += " Define it above, or give --table " + table.group(1) + "=INPUT.";
        } else if (hint.find()) {
            message += " " + hint.group() + (hint.group().endsWith("?") ? "" : ".");
        }
        Matcher line = LINE.matcher(whole);
        SourceLocation place = statement.place();
        if (line.find() && statement.spans(Integer.parseInt(line.group(1)))) {
            place = new SourceLocation(place.file(), Integer.parseInt(line.group(1)));
        }
        return JobException.refused(place.describe(message), failure);
    }

    /** A failure, for a statement that met a row which it cannot handle. */
    public static JobException whileRunning(SqlStatement statement, JobException failure) {
        return isOfDuckDb(failure)
                ? JobException.failed(
                        statement.place().describe(statement.subject() + " failed: " + failure.getMessage()), failure)
                : failure;
    }

    /** One or the other, for a statement that is checked only as it runs. */
    public static JobException of(SqlStatement statement, JobException failure) {
        return String.valueOf(failure.getMessage()).matches("(Parser|Binder|Catalog) Error.*")
                ? whileChecking(statement, failure)
                : whileRunning(statement, failure);
    }

    private static boolean isOfDuckDb(JobException failure) {
        return (failure.getCause() instanceof SQLException || failure.getCause() instanceof IOException)
                && OF_DUCKDB.matcher(String.valueOf(failure.getMessage())).find();
    }
}
