package io.tailrace.bench.tpch;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.duckdb.SqlText;
import io.trino.tpcds.Results;
import io.trino.tpcds.Session;
import io.trino.tpcds.Table;
import io.trino.tpcds.column.Column;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.List;

/** Writes TPC-DS's tables as Parquet files. */
final class TpcdsData {
    private static final List<Table> TABLES = Table.getBaseTables().stream()
            .filter(table -> table != Table.DBGEN_VERSION)
            .toList();

    /** Below scale 1, the row groups are as small as DuckDB makes them, so that several workers have a share. */
    private static final int SMALL_ROW_GROUP = 2048;

    private TpcdsData() {}

    /** Writes the tables that the folder does not have yet. */
    static void writeMissing(double scale, Path folder) throws IOException, SQLException {
        for (Table table : TABLES) {
            Path file = TpchData.file(folder, table.getName());
            if (!Files.exists(file)) {
                write(table, scale, file);
            }
        }
    }

    private static void write(Table table, double scale, Path file) throws IOException, SQLException {
        Path text = Files.createDirectories(file.toAbsolutePath().getParent()).resolve("." + table.getName() + ".text");
        Path unfinished = text.resolveSibling("." + table.getName() + ".unfinished");
        long rows = 0;
        try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duckDb.createStatement()) {
            try (Writer lines = Files.newBufferedWriter(text)) {
                for (List<List<String>> row : Results.constructResults(
                        table, Session.getDefaultSession().withScale(scale).withTable(table))) {
                    for (String value : row.get(0)) {
                        lines.append(value == null ? "" : value).append('|');
                    }
                    lines.append('\n');
                    rows++;
                }
            }
            String columns =
                    Arrays.stream(table.getColumns()).map(TpcdsData::definition).collect(joining(", "));
            statement.execute("COPY (SELECT * EXCLUDE (line_end) FROM read_csv(" + SqlText.files(List.of(text))
                    + ", auto_detect = false, delim = '|', quote = '', columns = {" + columns
                    + ", line_end: 'VARCHAR'})) TO "
                    + SqlText.literal(unfinished.toString()) + " (FORMAT parquet"
                    + (scale < 1 ? ", ROW_GROUP_SIZE " + Math.max(SMALL_ROW_GROUP, rows / 12) : "") + ")");
        } finally {
            Files.deleteIfExists(text);
        }
        Files.move(unfinished, file, StandardCopyOption.ATOMIC_MOVE);
    }

    private static String definition(Column column) {
        String type = switch (column.getType().getBase()) {
            case IDENTIFIER -> "BIGINT";
            case INTEGER -> "INTEGER";
            case DATE -> "DATE";
            case DECIMAL ->
                "DECIMAL(" + column.getType().getPrecision().orElseThrow() + ","
                        + column.getType().getScale().orElseThrow() + ")";
            case VARCHAR, CHAR, TIME -> "VARCHAR";
        };
        // The queries follow an earlier edition of the specification.
        return column.getName().replace("c_last_review_date_sk", "c_last_review_date") + ": '" + type + "'";
    }
}
