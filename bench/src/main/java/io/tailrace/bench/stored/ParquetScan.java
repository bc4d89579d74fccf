package io.tailrace.bench.stored;

import io.tailrace.data.Batch;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.pipeline.SourceOperator;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.duckdb.DuckDBConnection;
import org.duckdb.DuckDBDriver;
import org.duckdb.DuckDBResultSet;
import org.jspecify.annotations.Nullable;

/** One Parquet file, which DuckDB decodes on the threads that read its shares. Thread-safe. */
final class ParquetScan implements AutoCloseable {
    private static final int BATCH_ROWS = 16_384;

    private final DuckDBConnection duckDb;
    private final String file;

    /** The first row of each row group, and then the number of rows. */
    private final List<Long> starts = new ArrayList<>(List.of(0L));

    ParquetScan(Path path) throws SQLException {
        Properties settings = new Properties();
        settings.put(DuckDBDriver.JDBC_STREAM_RESULTS, "true");
        settings.put("threads", "1");
        duckDb = (DuckDBConnection) DriverManager.getConnection("jdbc:duckdb:", settings);
        file = SqlText.files(List.of(path));
        try (Statement statement = duckDb.createStatement();
                ResultSet groups = statement.executeQuery("SELECT row_group_num_rows FROM parquet_metadata(" + file
                        + ") WHERE column_id = 0 ORDER BY row_group_id")) {
            while (groups.next()) {
                starts.add(starts.get(starts.size() - 1) + groups.getLong(1));
            }
        }
    }

    Schema schema(BufferAllocator allocator) throws IOException, SQLException {
        try (RowGroups all = share(0, 1, allocator)) {
            return all.rows.getVectorSchemaRoot().getSchema();
        }
    }

    /** One of so many runs of whole row groups. */
    RowGroups share(int share, int shares, BufferAllocator allocator) throws SQLException {
        int groups = starts.size() - 1;
        Connection connection = duckDb.duplicate();
        ResultSet result = connection
                .createStatement()
                .executeQuery("FROM read_parquet(%s) WHERE file_row_number >= %s AND file_row_number < %s"
                        .formatted(
                                file, starts.get(groups * share / shares), starts.get(groups * (share + 1) / shares)));
        return new RowGroups(
                connection, (ArrowReader) ((DuckDBResultSet) result).arrowExportStream(allocator, BATCH_ROWS));
    }

    @Override
    public void close() throws SQLException {
        duckDb.close();
    }

    /** Its {@link #poll} gives null only at the end. */
    static final class RowGroups implements SourceOperator {
        private final Connection connection;
        private final ArrowReader rows;
        private boolean finished;

        private RowGroups(Connection connection, ArrowReader rows) {
            this.connection = connection;
            this.rows = rows;
        }

        @Override
        public @Nullable Batch poll() throws IOException {
            finished = !rows.loadNextBatch();
            VectorSchemaRoot reused = rows.getVectorSchemaRoot();
            return finished ? null : Batch.of(reused.slice(0));
        }

        @Override
        public boolean isFinished() {
            return finished;
        }

        @Override
        public void close() throws IOException, SQLException {
            try (connection) {
                rows.close();
            }
        }
    }
}
