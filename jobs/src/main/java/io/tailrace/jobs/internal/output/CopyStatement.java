package io.tailrace.jobs.internal.output;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbTypeSupport;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.csv.CsvWriters;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Has DuckDB write a Parquet or CSV file. */
final class CopyStatement {
    private static final int TRANSFER_BYTES = 256 << 10;

    private final WorkerContext context;
    private final boolean stagingHasLocks;
    private final OutputFolder destination;
    private final RowSchema rowSchema;
    private final @Nullable ParquetCopyOptions parquet;

    /** Refuses a column that the format cannot keep. */
    CopyStatement(OutputFolder destination, RowSchema rowSchema, WorkerContext context, boolean stagingHasLocks) {
        this.stagingHasLocks = stagingHasLocks;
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
            // DuckDB must lock each file that it writes.
            if (stagingHasLocks) {
                return write(session, select, file, rowGroups);
            }
            Path local = context.temp().resolve(file.getFileName());
            Result result = write(session, select, local, rowGroups);
            transfer(local, file);
            return result;
        } catch (IOException e) {
            throw PartFileWriter.cannotWrite(destination, e);
        }
    }

    private Result write(DuckDbSession session, String select, Path file, String rowGroups) throws IOException {
        try {
            if (parquet == null) {
                long rows = csv(session, select, file);
                long bytes = Files.size(file);
                PartFileVerifier.verifyCsv(file, destination.codec().equals("gzip"), rows, context::keepAlive);
                return new Result(rows, bytes);
            }
            long rows = copy(session, parquet.select(select), file, parquet.options() + ", " + rowGroups);
            long copied = PartFileVerifier.verifyParquet(file, rows);
            parquet.finish(file);
            return new Result(rows, Files.size(file) == copied ? copied : PartFileVerifier.verifyParquet(file, rows));
        } catch (JobException e) {
            DuckDbErrors.Failure failure = DuckDbErrors.of(e)
                    .filter(raised -> raised.mentions(file) && !raised.isResourceLimit())
                    .orElseThrow(() -> e);
            if (stagingHasLocks) {
                throw PartFileWriter.cannotWrite(destination, e);
            }
            throw JobException.failed(
                    destination.displayPath()
                            + " is on a file system with no locks, so its files are first written in --temp,"
                            + " which failed (" + failure.ioReason() + "): choose a --temp that has locks and room.",
                    e);
        }
    }

    private void transfer(Path from, Path to) throws IOException {
        try (InputStream in = Files.newInputStream(from);
                OutputStream out = Files.newOutputStream(to)) {
            byte[] buffer = new byte[TRANSFER_BYTES];
            for (int length = in.read(buffer); length >= 0; length = in.read(buffer)) {
                context.keepAlive();
                out.write(buffer, 0, length);
            }
        }
        Files.delete(from);
    }

    private long csv(DuckDbSession session, String select, Path file) {
        String options = "FORMAT csv, COMPRESSION " + SqlText.literal(destination.codec());
        if (rowSchema.sqlNames().equals(rowSchema.names())) {
            return copy(session, select, file, options + ", HEADER true");
        }
        // DuckDB would rename these columns, so the header is a prefix. With one, it writes line ends between rows.
        String header = CsvWriters.header(rowSchema.names());
        String framed = options + ", HEADER false, SUFFIX '\n', PREFIX ";
        long rows = copy(session, select, file, framed + SqlText.literal(header + "\n"));
        return rows > 0 ? rows : copy(session, "SELECT 1 WHERE false", file, framed + SqlText.literal(header));
    }

    private static long copy(DuckDbSession session, String select, Path file, String options) {
        return session.execute("COPY (" + select + "\n) TO " + SqlText.literal(file.toString()) + " (" + options
                + ", USE_TMP_FILE false)");
    }
}
