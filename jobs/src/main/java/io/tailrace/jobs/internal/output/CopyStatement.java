package io.tailrace.jobs.internal.output;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbTypeSupport;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Has DuckDB write a Parquet or CSV file. */
final class CopyStatement {
    private final WorkerContext context;
    private final OutputFolder destination;
    private final RowSchema rowSchema;
    private final @Nullable ParquetCopyOptions parquet;

    /** Refuses a column that the format cannot keep. */
    CopyStatement(OutputFolder destination, RowSchema rowSchema, WorkerContext context) {
        this.context = context;
        this.destination = destination;
        this.rowSchema = rowSchema;

        if (rowSchema.names().isEmpty()) {
            throw JobException.refused(
                    "The input has no columns, which " + destination.format() + " cannot hold: give --format arrow.");
        }
        if (rowSchema.sqlTypes().isEmpty()) {
            DuckDbTypeSupport.checkWritable(rowSchema.schema(), destination.format());
        }
        parquet = destination.format() == Format.PARQUET
                ? new ParquetCopyOptions(rowSchema, destination.codec(), context)
                : null;
    }

    record Result(long rows, long bytes) {}

    /**
     * Writes the file, and verifies that it is complete.
     *
     * @param rowGroups the option that sizes Parquet's row groups
     */
    Result run(DuckDbSession session, String select, Path file, String rowGroups) {
        try {
            if (parquet == null) {
                long rows = csv(session, select, file);
                long bytes = Files.size(file);
                PartFileVerifier.verifyCsv(file, destination.codec().equals("gzip"), rows, context::keepAlive);
                return new Result(rows, bytes);
            }
            long rows = copy(session, parquet.select(session, select), file, parquet.options() + ", " + rowGroups);
            PartFileVerifier.verifyParquet(file, rows);
            return new Result(rows, Files.size(file));
        } catch (IOException e) {
            throw PartFileWriter.cannotWrite(destination, e);
        } catch (JobException e) {
            boolean aboutFile = DuckDbErrors.of(e)
                    .filter(failure -> failure.mentions(file) && !failure.isResourceLimit())
                    .isPresent();
            throw aboutFile ? PartFileWriter.cannotWrite(destination, e) : e;
        }
    }

    private long csv(DuckDbSession session, String select, Path file) {
        String options = "FORMAT csv, COMPRESSION " + SqlText.literal(destination.codec());
        if (rowSchema.sqlNames().equals(rowSchema.names())) {
            return copy(session, select, file, options + ", HEADER true");
        }
        // DuckDB would rename these columns, so the header goes in as a prefix, after which it writes line ends between
        // rows.
        String header = rowSchema.names().stream()
                .map(name -> name.matches("[^\",\\r\\n]*") ? name : '"' + name.replace("\"", "\"\"") + '"')
                .collect(joining(","));
        String framed = options + ", HEADER false, SUFFIX '\n', PREFIX ";
        long rows = copy(session, select, file, framed + SqlText.literal(header + "\n"));
        return rows > 0 ? rows : copy(session, "SELECT 1 WHERE false", file, framed + SqlText.literal(header));
    }

    private static long copy(DuckDbSession session, String select, Path file, String options) {
        return session.execute("COPY (" + select + "\n) TO " + SqlText.literal(file.toString()) + " (" + options
                + ", USE_TMP_FILE false)");
    }
}
