package io.tailrace.jobs.internal.output;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.BatchReader;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbType;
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
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/** Has DuckDB write a Parquet, CSV or JSON Lines file. */
final class CopyStatement {
    private static final int TRANSFER_BYTES = 256 << 10;
    private static final int MAX_DECIMAL_DIGITS = 38;
    private static final Pattern FRACTION = Pattern.compile("DECIMAL\\((\\d+), ?\\1\\)");

    private final WorkerContext context;
    private final boolean stagingHasLocks;
    private final OutputFolder destination;
    private final RowSchema rowSchema;
    private final List<DuckDbType> types;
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
        types = destination.format() == Format.CSV
                ? List.of()
                : sqlTypes(rowSchema, context).stream().map(DuckDbType::parse).toList();
        parquet = destination.format() == Format.PARQUET
                ? new ParquetCopyOptions(rowSchema, types, destination.codec(), context)
                : null;
        if (destination.format() == Format.JSONL && !rowSchema.sqlNames().equals(rowSchema.names())) {
            context.note(ParquetCopyOptions.renamingNote(rowSchema));
        }
    }

    /** The types that the columns have in DuckDB, which it is asked for if the rows come from Arrow. */
    private static List<String> sqlTypes(RowSchema rowSchema, WorkerContext context) {
        if (!rowSchema.sqlTypes().isEmpty()) {
            return rowSchema.sqlTypes();
        }
        try (DuckDbSession session = context.duckDb().session()) {
            ArrowReader noRows = new BatchReader(rowSchema.schema(), context.allocator(), () -> null);
            return session.texts("DESCRIBE " + session.register(noRows, rowSchema)).stream()
                    .map(column -> column.get(1))
                    .toList();
        }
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
            throw destination.cannotWrite(e);
        }
    }

    /** Writes a file of exactly these rows into the temporary folder, closes the reader, and returns the file's size. */
    long writeSegment(ArrowReader rows, long count, Path file, boolean header) {
        try (DuckDbSession session = context.duckDb().session()) {
            Result result = verified(session, session.register(rows, rowSchema), file, "", header);
            if (result.rows() != count) {
                throw new IllegalStateException("DuckDB wrote " + result.rows() + " of " + count + " rows.");
            }
            return result.bytes();
        } catch (IOException e) {
            throw OutputFolder.cannotStage(context, e);
        } catch (JobException e) {
            throw isFailureOf(file, e) ? OutputFolder.cannotStage(context, e) : e;
        }
    }

    private Result write(DuckDbSession session, String select, Path file, String rowGroups) throws IOException {
        try {
            return verified(session, select, file, ", " + rowGroups, true);
        } catch (JobException e) {
            if (!isFailureOf(file, e)) {
                throw e;
            }
            if (stagingHasLocks) {
                throw destination.cannotWrite(e);
            }
            throw JobException.failed(
                    destination.location()
                            + " is on a file system with no locks, so its files are first written in --temp,"
                            + " which failed (" + OutputFolder.ioReason(e)
                            + "): choose a --temp that has locks and room.",
                    e);
        }
    }

    private static boolean isFailureOf(Path file, JobException failure) {
        return DuckDbErrors.of(failure)
                .filter(raised -> raised.mentions(file) && !raised.isResourceLimit())
                .isPresent();
    }

    private Result verified(DuckDbSession session, String select, Path file, String parquetOptions, boolean header)
            throws IOException {
        if (parquet == null) {
            boolean csv = destination.format() == Format.CSV;
            long rows = csv ? csv(session, select, file, header) : jsonLines(session, select, file);
            long bytes = Files.size(file);
            PartFileVerifier.verifyText(
                    file, csv, destination.codec().equals("gzip"), csv && header ? rows + 1 : rows, context::keepAlive);
            return new Result(rows, bytes);
        }
        long rows = copy(session, parquet.select(select), file, parquet.options() + parquetOptions);
        long copied = PartFileVerifier.verifyParquet(file, rows);
        parquet.finish(file);
        return new Result(rows, Files.size(file) == copied ? copied : PartFileVerifier.verifyParquet(file, rows));
    }

    private long jsonLines(DuckDbSession session, String select, Path file) {
        List<String> names = rowSchema.sqlNames();
        StringJoiner values = new StringJoiner(", ");
        for (int i = 0; i < names.size(); i++) {
            values.add(withLeadingZero("#" + (i + 1), types.get(i)) + " AS " + SqlText.identifier(names.get(i)));
        }
        String options = "FORMAT json, COMPRESSION " + SqlText.literal(destination.codec());
        return copy(session, "SELECT " + values + " FROM (" + select + "\n)", file, options);
    }

    /** DuckDB writes a long decimal with no digits before its point as {@code .5}, which is not JSON. */
    private static String withLeadingZero(String value, DuckDbType type) {
        if (!type.children().isEmpty()) {
            return type.mapChildren(
                    value, (i, child) -> withLeadingZero(child, type.children().get(i)));
        }
        Matcher fraction = FRACTION.matcher(type.name());
        if (!fraction.matches()) {
            return value;
        }
        int scale = Integer.parseInt(fraction.group(1));
        if (scale == MAX_DECIMAL_DIGITS) {
            throw JobException.refused("A column holds " + type + ", which cannot be kept in jsonl: cast it to text.");
        }
        return "CAST(" + value + " AS DECIMAL(" + (scale + 1) + "," + scale + "))";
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

    private long csv(DuckDbSession session, String select, Path file, boolean withHeader) {
        String options = "FORMAT csv, COMPRESSION " + SqlText.literal(destination.codec());
        if (!withHeader || rowSchema.sqlNames().equals(rowSchema.names())) {
            return copy(session, select, file, options + ", HEADER " + withHeader);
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
