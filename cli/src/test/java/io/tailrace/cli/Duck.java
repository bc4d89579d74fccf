package io.tailrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.duckdb.DuckDBConnection;

/** A DuckDB apart from the product's, which makes inputs and judges outputs. */
final class Duck {
    private static final DuckDBConnection DATABASE = connect();

    private Duck() {}

    private static DuckDBConnection connect() {
        try {
            return (DuckDBConnection) DriverManager.getConnection("jdbc:duckdb:");
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Each row as its values parted by bars. A path among the arguments becomes a literal. */
    @CanIgnoreReturnValue
    static List<String> rows(String template, Object... arguments) {
        Object[] texts = Arrays.stream(arguments)
                .map(each -> each instanceof Path ? "'" + each.toString().replace("'", "''") + "'" : each)
                .toArray();
        List<String> rows = new ArrayList<>();
        try (Connection connection = DATABASE.duplicate();
                Statement statement = connection.createStatement()) {
            if (statement.execute(String.format(Locale.ROOT, template, texts))) {
                ResultSet result = statement.getResultSet();
                while (result.next()) {
                    StringJoiner row = new StringJoiner("|");
                    for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                        row.add(String.valueOf(result.getString(column)));
                    }
                    rows.add(row.toString());
                }
            }
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
        return rows;
    }

    /** Writes a SELECT as Parquet, in small row groups. */
    @CanIgnoreReturnValue
    static Path parquet(Path file, String select) {
        rows("COPY (%s) TO %s (FORMAT parquet, ROW_GROUP_SIZE 4096)", select, file);
        return file;
    }

    /** Every value of a file as text, in the file's order. */
    static List<String> texts(Path file) {
        return rows("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM %s", file);
    }

    /** The rows of a result's files, in name order. */
    static List<String> result(Path folder) throws IOException {
        return parts(folder).stream().flatMap(file -> texts(file).stream()).toList();
    }

    static void assertSameRows(Path input, Path folder) {
        Path parts = folder.resolve("part-*");
        assertThat(rows(
                        "SELECT count(*) FROM ((FROM %1$s EXCEPT ALL FROM read_parquet(%2$s)) UNION ALL (FROM read_parquet(%2$s) EXCEPT ALL FROM %1$s))",
                        input, parts))
                .containsExactly("0");
    }

    static List<Path> parts(Path folder) throws IOException {
        assertThat(folder.resolve("_SUCCESS")).exists();
        return names(folder).stream()
                .filter(name -> !name.equals("_SUCCESS"))
                .map(folder::resolve)
                .toList();
    }

    static List<String> names(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.map(entry -> entry.getFileName().toString()).sorted().toList();
        }
    }
}
