package io.tailrace.bench.files;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ParquetResultTest {
    private static final String ROWS = "SELECT range * 7 % 100 AS k, range AS v FROM range(1000)";

    @TempDir
    Path source;

    @TempDir
    Path out;

    private Path input;

    @BeforeEach
    void writeInput() throws SQLException {
        input = source.resolve("in.parquet");
        write(ROWS, input);
    }

    @Test
    void duckDbsShuffleIsPartitionedButNotSorted() throws Exception {
        DuckDbFiles.main(new String[] {"shuffle", input.toString(), "k", "4", out.toString()});

        try (ParquetResult result = new ParquetResult(out)) {
            assertThat(result.requireRowsOf(input)).isEqualTo(1000);
            result.requirePartitionedBy("k", 4);
            assertThatThrownBy(() -> result.requireSortedBy("k,v")).hasMessageContaining("out of order");
        }
    }

    @Test
    void filesThatCutAKeyAreSortedButNotPartitioned() throws SQLException {
        write(ROWS + " ORDER BY k, v LIMIT 505", out.resolve("0.parquet"));
        write(ROWS + " ORDER BY k, v OFFSET 505", out.resolve("1.parquet"));

        try (ParquetResult result = new ParquetResult(out)) {
            result.requireSortedBy("k,v");
            assertThatThrownBy(() -> result.requirePartitionedBy("k", 2)).hasMessageContaining("several files is 1");
        }
    }

    @Test
    void oneChangedValueIsFound() throws SQLException {
        write("SELECT k, if(v = 9, 10, v) AS v FROM (" + ROWS + ")", out.resolve("0.parquet"));

        try (ParquetResult result = new ParquetResult(out)) {
            assertThatThrownBy(() -> result.requireRowsOf(input)).hasMessageContaining("checksum");
        }
    }

    private static void write(String query, Path file) throws SQLException {
        try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duckDb.createStatement()) {
            statement.execute("COPY (" + query + ") TO " + DuckDbFiles.literal(file.toString()));
        }
    }
}
