package io.tailrace.bench.files;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;

/** A file job as one statement of DuckDB, in a process of its own. */
public final class DuckDbFiles {
    private DuckDbFiles() {}

    /** Takes the verb, the input, the keys, the number of partitions and the output folder. */
    public static void main(String[] arguments) throws SQLException, IOException {
        String input = literal(arguments[1]);
        String keys = arguments[2];
        Path out = Files.createDirectories(Path.of(arguments[4]));
        try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duckDb.createStatement()) {
            if (arguments[0].equals("sort")) {
                statement.execute("COPY (FROM %s ORDER BY %s) TO %s (FORMAT parquet)"
                        .formatted(input, keys, literal(out + "/sorted.parquet")));
            } else {
                statement.execute("SET preserve_insertion_order = false");
                statement.execute(
                        "COPY (SELECT *, hash(%s) %% %s AS part FROM %s) TO %s (FORMAT parquet, PARTITION_BY part)"
                                .formatted(keys, arguments[3], input, literal(out.toString())));
            }
        }
    }

    static String literal(String text) {
        return "'" + text.replace("'", "''") + "'";
    }
}
