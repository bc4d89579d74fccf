package io.tailrace.bench.files;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** The Parquet files under a folder, as DuckDB reads them. Each check throws if it does not hold. */
final class ParquetResult implements AutoCloseable {
    private final Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
    private final String files;

    ParquetResult(Path folder) throws SQLException {
        files = "read_parquet(" + DuckDbFiles.literal(folder + "/**/*.parquet") + ", hive_partitioning = false)";
    }

    /** Compares the count and a checksum of whole rows, and returns the count. */
    long requireRowsOf(Path input) throws SQLException {
        String digest = "SELECT count(*) || ' rows with checksum ' || sum(hash(*COLUMNS(*))) FROM ";
        String expected = value(digest + DuckDbFiles.literal(input.toString()));
        require(expected, digest + files, "The output");
        return Long.parseLong(expected.substring(0, expected.indexOf(' ')));
    }

    void requirePartitionedBy(String keys, int partitions) throws SQLException {
        require("" + partitions, "SELECT count(DISTINCT filename) FROM " + files, "The number of files");
        require(
                "0",
                "SELECT count(*) FROM (SELECT 1 FROM " + files + " GROUP BY " + keys
                        + " HAVING min(file_index) <> max(file_index))",
                "The number of keys in several files");
    }

    /** An empty window sees the rows in the order of the files' names and of the rows within them. */
    void requireSortedBy(String keys) throws SQLException {
        require(
                "0",
                "SELECT count(*) FROM (SELECT row(%s) AS here, lag(row(%s)) OVER () AS before FROM %s)"
                                .formatted(keys, keys, files)
                        + " WHERE before IS NOT NULL AND before > here",
                "The number of rows out of order");
    }

    private void require(String expected, String query, String what) throws SQLException {
        String actual = value(query);
        if (!expected.equals(actual)) {
            throw new IllegalStateException(what + " is " + actual + ", not " + expected + ".");
        }
    }

    private String value(String query) throws SQLException {
        try (Statement statement = duckDb.createStatement();
                ResultSet result = statement.executeQuery(query)) {
            result.next();
            return result.getString(1);
        }
    }

    @Override
    public void close() throws SQLException {
        duckDb.close();
    }
}
