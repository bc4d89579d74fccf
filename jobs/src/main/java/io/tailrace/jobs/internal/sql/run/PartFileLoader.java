package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.arrow.IpcFile;
import io.tailrace.jobs.internal.arrow.IpcReader;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Reads a result's part files back into a table, for the check. */
final class PartFileLoader {
    private static final String TABLE = SqlText.identifier("tailrace written");
    private static final long MIN_CSV_LINE_BYTES = 2 << 20;

    private PartFileLoader() {}

    /**
     * The files' rows, in order. Their columns have the expected types, except that CSV stays text where no rounding is
     * allowed for.
     *
     * @param expected the rows that the files should have
     */
    static ResultQuery load(List<Path> files, Format format, ResultQuery expected, WorkerContext context)
            throws IOException {
        RowSchema schema = expected.rowSchema();
        List<SqlColumn> columns = SqlColumn.of(schema);
        List<String> values = new ArrayList<>();
        for (SqlColumn column : columns) {
            String type = format == Format.CSV && !column.isApproximate() ? "VARCHAR" : column.type();
            String value = "#" + (values.size() + 1);
            values.add(column.type().contains("\"NULL\"") ? value : "CAST(" + value + " AS " + type + ")");
        }
        String statement = "CREATE TABLE " + TABLE + " AS ";
        for (Path file : files) {
            try (DuckDbSession session = context.duckDb().session()) {
                session.execute("SET SESSION preserve_insertion_order = true");
                String rows = switch (format) {
                    case PARQUET -> "read_parquet(" + SqlText.files(List.of(file)) + ", hive_partitioning = false)";
                    case CSV -> readCsv(session, file, expected);
                    default ->
                        "("
                                + session.register(
                                        new IpcReader(new IpcFile(file, format), schema.schema(), context.allocator()),
                                        schema)
                                + ")";
                };
                session.execute(statement + "SELECT " + SqlText.positionally(values) + " FROM " + rows);
            }
            statement = "INSERT INTO " + TABLE + " ";
        }
        return new ResultQuery(schema, " FROM " + TABLE);
    }

    private static String readCsv(DuckDbSession session, Path file, ResultQuery expected) {
        int width = expected.rowSchema().names().size();
        String longest = session.texts(
                        "SELECT coalesce(max(strlen(concat(*COLUMNS(*)))), 0) FROM (" + expected.asText() + ")")
                .get(0)
                .get(0);
        // Quoting at most doubles a value.
        long lineBytes = MIN_CSV_LINE_BYTES + 2 * Long.parseLong(longest);
        String columns = IntStream.range(0, width)
                .mapToObj(i -> SqlText.positional(i) + ": 'VARCHAR'")
                .collect(Collectors.joining(", "));
        return "read_csv(" + SqlText.files(List.of(file)) + ", auto_detect = false, hive_partitioning = false, "
                + "header = true, delim = ',', quote = '\"', escape = '\"', allow_quoted_nulls = false, "
                + "max_line_size = " + lineBytes + ", buffer_size = " + 2 * lineBytes + ", columns = {" + columns
                + "})";
    }
}
