package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors;
import io.tailrace.jobs.internal.sql.script.SourceLocation;
import io.tailrace.jobs.internal.sql.script.SqlStatement;
import java.util.Optional;

/** Adds the location in the job file to DuckDB's errors. Any other failure is returned unchanged. */
public final class SqlErrors {
    private SqlErrors() {}

    /** A refusal, for a statement that DuckDB cannot parse or bind. */
    public static JobException whileChecking(SqlStatement statement, JobException failure) {
        DuckDbErrors.Failure error = ofStatement(failure).orElse(null);
        if (error == null) {
            return failure;
        }
        String advice = error.missingTable()
                .map(table -> "Define it above, or give --table " + table + "=INPUT.")
                .or(error::hint)
                .map(sentence -> " " + sentence)
                .orElse("");
        SourceLocation start = statement.location();
        int line = error.line().filter(statement::spans).orElse(start.line());
        return JobException.refused(
                new SourceLocation(start.file(), line).describe(failure.getMessage() + advice), failure);
    }

    /** A failure, for a statement that met a row which it cannot handle. */
    public static JobException whileRunning(SqlStatement statement, JobException failure) {
        return ofStatement(failure).isPresent()
                ? JobException.failed(
                        statement.location().describe(statement.subject() + " failed: " + failure.getMessage()),
                        failure)
                : failure;
    }

    /** One or the other, for a statement that is checked only as it runs. */
    public static JobException of(SqlStatement statement, JobException failure) {
        return DuckDbErrors.of(failure)
                        .filter(error -> error.kind() == DuckDbErrors.Kind.STATEMENT || error.findsNoFile())
                        .isPresent()
                ? whileChecking(statement, failure)
                : whileRunning(statement, failure);
    }

    private static Optional<DuckDbErrors.Failure> ofStatement(JobException failure) {
        return DuckDbErrors.of(failure).filter(error -> !error.isResourceLimit());
    }
}
