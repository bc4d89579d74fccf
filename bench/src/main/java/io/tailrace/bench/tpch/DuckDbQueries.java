package io.tailrace.bench.tpch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.duckdb.SqlText;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/** One DuckDB with its default settings, in which each table is a view of its Parquet file. */
final class DuckDbQueries implements AutoCloseable {
    private final Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");

    DuckDbQueries(Path data) throws IOException, SQLException {
        try (Statement statement = duckDb.createStatement()) {
            for (String table : QuerySuite.tables(data)) {
                statement.execute("CREATE VIEW " + table + " AS FROM read_parquet("
                        + SqlText.files(List.of(TpchData.file(data, table))) + ")");
            }
        }
    }

    /** Takes the folder of the tables, and serves a {@link QueryCase}. */
    public static void main(String[] arguments) throws IOException, SQLException {
        try (DuckDbQueries queries = new DuckDbQueries(Path.of(arguments[0]))) {
            BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
            for (String sql = requests.readLine(); sql != null; sql = requests.readLine()) {
                System.out.println(
                        queries.run(sql).stream().map(row -> row + "\n").collect(joining()));
            }
        }
    }

    List<String> run(String sql) throws SQLException {
        List<String> rows = new ArrayList<>();
        try (Statement statement = duckDb.createStatement();
                ResultSet result = statement.executeQuery(sql)) {
            int columns = result.getMetaData().getColumnCount();
            while (result.next()) {
                StringJoiner row = new StringJoiner("|");
                for (int column = 1; column <= columns; column++) {
                    row.add(result.getString(column));
                }
                rows.add(row.toString());
            }
        }
        return rows;
    }

    @Override
    public void close() throws SQLException {
        duckDb.close();
    }
}
