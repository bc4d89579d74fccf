package io.tailrace.jobs.internal.duckdb;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import java.io.IOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.DictionaryUtility;
import org.duckdb.DuckDBConnection;
import org.duckdb.DuckDBResultSet;
import org.jspecify.annotations.Nullable;

/**
 * One connection to a worker's DuckDB, for one statement at a time. Its failures are {@link JobException}s, and one that
 * came from a registered reader is thrown as that reader threw it.
 */
public final class DuckDbSession implements AutoCloseable {
    private static final int BATCH_ROWS = 4096;

    private final DuckDb database;
    private final DuckDbWatchdog watchdog;
    private final DuckDBConnection connection;
    private final BufferAllocator allocator;
    private final List<ExportedArrowStream> streams = new CopyOnWriteArrayList<>();
    private volatile @Nullable Statement running;

    DuckDbSession(DuckDb database, DuckDbWatchdog watchdog, DuckDBConnection connection, BufferAllocator allocator) {
        this.database = database;
        this.watchdog = watchdog;
        this.connection = connection;
        this.allocator = allocator;
    }

    /** Runs a statement, and returns the number of rows that it wrote. */
    @CanIgnoreReturnValue
    public long execute(String sql) {
        database.announce(this, sql);
        try {
            return executeAsIs(sql);
        } catch (JobException e) {
            throw database.nameDamagedFile(e);
        }
    }

    /** Like {@link #execute}, but does not look for the file behind a decoding error. */
    @CanIgnoreReturnValue
    long executeAsIs(String sql) {
        try (Statement statement = connection.createStatement()) {
            return callAsIs(statement, () -> {
                statement.execute(sql);
                return statement.getLargeUpdateCount();
            });
        } catch (SQLException e) {
            throw DuckDbErrors.explain(e);
        }
    }

    /** All the rows of a small result as text, with an empty text for a null. */
    public List<List<String>> texts(String sql) {
        database.announce(this, sql);
        try (Statement statement = connection.createStatement()) {
            return call(statement, () -> {
                List<List<String>> rows = new ArrayList<>();
                try (ResultSet result = start(statement, sql)) {
                    int columns = result.getMetaData().getColumnCount();
                    while (result.next()) {
                        List<String> row = new ArrayList<>();
                        for (int column = 1; column <= columns; column++) {
                            row.add(Objects.toString(result.getObject(column), ""));
                        }
                        rows.add(row);
                    }
                }
                return rows;
            });
        } catch (SQLException e) {
            throw DuckDbErrors.explain(e);
        }
    }

    /** The columns that {@link #query} would yield. It reads no rows. */
    public RowSchema describe(String select) {
        List<List<String>> columns = texts("DESCRIBE " + select);
        return new RowSchema(
                schema(select),
                columns.stream().map(column -> column.get(0)).toList(),
                columns.stream().map(column -> column.get(1)).toList());
    }

    /** The schema of the batches that {@link #query} would yield. It reads no rows. */
    public Schema schema(String select) {
        try (ArrowReader rows = query("SELECT * FROM (" + select + "\n) LIMIT 0")) {
            List<Field> fields = new ArrayList<>();
            for (Field field : rows.getVectorSchemaRoot().getSchema().getFields()) {
                fields.add(DictionaryUtility.toMessageFormat(field, rows, new HashSet<>()));
            }
            return new Schema(fields);
        } catch (IOException e) {
            throw DuckDbErrors.explain(e);
        }
    }

    /** Streams a result. The caller closes the reader before it uses the session again. */
    public ArrowReader query(String sql) {
        return query(sql, BATCH_ROWS);
    }

    /** Like {@link #query(String)}, with this many rows in a batch. */
    public ArrowReader query(String sql, int batchRows) {
        database.announce(this, sql);
        try {
            Statement statement = connection.createStatement();
            ArrowReader rows = call(statement, () ->
                    (ArrowReader) ((DuckDBResultSet) start(statement, sql)).arrowExportStream(allocator, batchRows));
            return new ForwardingReader(rows, allocator) {
                @Override
                public boolean loadNextBatch() {
                    return call(statement, rows::loadNextBatch);
                }

                @Override
                protected void release() {
                    try (DuckDbWatchdog.Call call = enter()) {
                        statement.close();
                    } catch (SQLException e) {
                        throw DuckDbErrors.explain(e);
                    }
                }
            };
        } catch (SQLException e) {
            throw DuckDbErrors.explain(e);
        }
    }

    /**
     * Takes ownership of the reader, and returns a SELECT that this session can run once to scan it. That has the
     * row schema's SQL names and types, also those that Arrow carries in another form. Further columns are left out.
     */
    public String register(ArrowReader rows, RowSchema rowSchema) {
        String view = "tailrace_stream_" + streams.size();
        List<String> names = rowSchema.sqlNames();
        ExportedArrowStream stream = new ExportedArrowStream(rows, names.size(), allocator);
        streams.add(stream);
        try {
            connection.registerArrowStream(view, stream.export());
        } catch (Exception e) {
            // The driver throws SQLException here without declaring it.
            throw DuckDbErrors.explain(e);
        }
        StringJoiner columns = new StringJoiner(", ");
        for (int i = 0; i < names.size(); i++) {
            String value = SqlText.positional(i);
            if (!rowSchema.sqlTypes().isEmpty() && !rowSchema.sqlTypes().get(i).contains("\"NULL\"")) {
                value = "CAST(" + value + " AS " + rowSchema.sqlTypes().get(i) + ")";
            }
            columns.add(value + " AS " + SqlText.identifier(names.get(i)));
        }
        return "SELECT " + columns + " FROM " + view;
    }

    /** A streaming query that fails before its first rows loses its message, which a statement of another kind keeps. */
    private ResultSet start(Statement statement, String sql) throws SQLException {
        try {
            return statement.executeQuery(sql);
        } catch (SQLException e) {
            JobException failure = DuckDbErrors.explain(e);
            if (streams.isEmpty() && DuckDbErrors.is(failure, DuckDbErrors.Kind.LOST_MESSAGE)) {
                executeAsIs("CREATE OR REPLACE TEMP TABLE tailrace_failure AS " + sql);
                // It ran this time, so neither the statement nor its files are to blame.
                throw JobException.failed(String.valueOf(failure.getMessage()), failure);
            }
            throw failure;
        }
    }

    private <T> T call(Statement statement, Callable<T> work) {
        try {
            return callAsIs(statement, work);
        } catch (JobException e) {
            throw database.nameDamagedFile(e);
        }
    }

    private <T> T callAsIs(Statement statement, Callable<T> work) {
        database.checkNotCancelled();
        running = statement;
        try (DuckDbWatchdog.Call call = enter()) {
            return work.call();
        } catch (Exception e) {
            streams.forEach(ExportedArrowStream::rethrow);
            database.checkNotCancelled();
            throw DuckDbErrors.explain(e);
        } finally {
            running = null;
        }
    }

    private DuckDbWatchdog.Call enter() {
        return watchdog.enter(() -> streams.stream().anyMatch(ExportedArrowStream::isWaiting), this::interrupt);
    }

    /** Cancels the running statement, if there is one. Any thread may call this. */
    public void interrupt() {
        Statement statement = running;
        try {
            if (statement != null) {
                statement.cancel();
            }
        } catch (SQLException alreadyEnded) {
            // There is nothing left to cancel.
        }
    }

    /** Closes the connection, and every reader that was registered. */
    @Override
    public void close() {
        database.forget(this);
        try (DuckDbWatchdog.Call call = enter()) {
            connection.close();
        } catch (SQLException e) {
            throw DuckDbErrors.explain(e);
        } finally {
            streams.forEach(ExportedArrowStream::close);
            streams.clear();
        }
    }
}
