package io.tailrace.jobs.internal.input.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.InputFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ParquetFooterTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 40_000})
    void theRowGroupsAreThoseThatDuckDbSees(int rows) throws Exception {
        Path path = folder.resolve("t.parquet");
        List<List<Long>> expected = write(path, rows);

        assertThat(ParquetFooter.read(inputAt(path)).rowGroups())
                .map(group -> List.of(group.firstRow(), group.rows(), group.bytes()))
                .isEqualTo(expected)
                .hasSize((rows + 2047) / 2048);
    }

    @Test
    void aDamagedFooterIsReadOrRefusedByName() throws Exception {
        Path path = folder.resolve("t.parquet");
        var unused = write(path, 1);
        InputFile file = inputAt(path);
        byte[] whole = Files.readAllBytes(path);
        int refused = 0;
        for (int at = 0; at < whole.length; at++) {
            byte[] damaged = whole.clone();
            damaged[at] ^= (byte) 0xff;
            Files.write(path, damaged);
            try {
                assertThat(ParquetFooter.read(file).rowGroups())
                        .allMatch(group -> group.rows() >= 0 && group.bytes() >= 0);
            } catch (JobException e) {
                assertThat(e).matches(JobException::isRefusal).hasMessageContainingAll(path.toString(), "footer");
                refused++;
            }
        }
        assertThat(refused).isGreaterThan(100);
    }

    private static InputFile inputAt(Path path) throws IOException {
        return InputFile.of(path);
    }

    /** Returns the first row, the rows and the bytes of each row group. */
    private static List<List<Long>> write(Path path, int rows) throws SQLException {
        try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duckDb.createStatement()) {
            statement.execute("COPY (SELECT i, 's' || i % 9 AS s, [{'d': i / 3, 'b': i > 2}] AS n FROM range(" + rows
                    + ") t(i)) TO '" + path + "' (ROW_GROUP_SIZE 2048, KV_METADATA {a: 'b'})");
            List<List<Long>> groups = new ArrayList<>();
            try (ResultSet group = statement.executeQuery(
                    "SELECT any_value(row_group_num_rows), sum(total_compressed_size) FROM parquet_metadata('" + path
                            + "') GROUP BY row_group_id ORDER BY row_group_id")) {
                for (long first = 0; group.next(); first += group.getLong(1)) {
                    groups.add(List.of(first, group.getLong(1), group.getLong(2)));
                }
            }
            return groups;
        }
    }
}
