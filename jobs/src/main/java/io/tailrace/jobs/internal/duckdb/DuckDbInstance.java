package io.tailrace.jobs.internal.duckdb;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.duckdb.DuckDBConnection;
import org.duckdb.DuckDBDriver;

/** A running DuckDB in memory, which serves one job at a time. Not thread-safe. */
final class DuckDbInstance implements AutoCloseable {
    private final DuckDBConnection connection;

    /** The settings that a job has applied, and their values. */
    private final Map<String, String> applied = new HashMap<>();

    private DuckDbInstance(DuckDBConnection connection) {
        this.connection = connection;
    }

    static DuckDbInstance start(Map<String, String> settings) throws SQLException {
        Properties properties = new Properties();
        properties.put(DuckDBDriver.JDBC_STREAM_RESULTS, "true");
        properties.put("autoinstall_known_extensions", "false");
        properties.put("autoload_known_extensions", "false");
        // Each file is read once, so a cache of them would only take memory.
        properties.put("enable_external_file_cache", "false");
        // A failed COPY waits for its background writes while it holds a lock that they need, and then ignores
        // cancellation. With no such threads, each statement does its own I/O.
        properties.put("async_threads", "0");
        // It would otherwise start a thread for each processor.
        properties.put("threads", settings.getOrDefault("threads", "1"));
        DuckDbInstance instance =
                new DuckDbInstance((DuckDBConnection) new DuckDBDriver().connect("jdbc:duckdb:", properties));
        try {
            // A key's file must not depend on where a worker runs.
            instance.execute("SET GLOBAL TimeZone = 'UTC'");
            StandInTable.register(instance.connection);
            instance.configure(settings);
            return instance;
        } catch (SQLException e) {
            instance.close();
            throw e;
        }
    }

    /** Applies these settings, and resets any other that an earlier job applied. */
    void configure(Map<String, String> settings) throws SQLException {
        for (String setting : List.copyOf(applied.keySet())) {
            if (!settings.containsKey(setting)) {
                execute("RESET GLOBAL " + setting);
                applied.remove(setting);
            }
        }
        for (Map.Entry<String, String> setting : settings.entrySet()) {
            set(setting.getKey(), setting.getValue());
        }
    }

    DuckDBConnection connect() throws SQLException {
        return connection.duplicate();
    }

    void set(String setting, String value) throws SQLException {
        if (!value.equals(applied.get(setting))) {
            execute("SET GLOBAL " + setting + " = " + SqlText.literal(value));
            applied.put(setting, value);
        }
    }

    /** Drops a job's tables, once its connections are closed. Returns false if anything of the job remains. */
    boolean clear() {
        try {
            // This fails if DuckDB has spilled.
            set("temp_directory", "");
            for (String table : column("SELECT table_name FROM duckdb_tables()")) {
                execute("DROP TABLE " + SqlText.identifier(table));
            }
            return column("SELECT tag FROM duckdb_memory() WHERE memory_usage_bytes > 0")
                    .isEmpty();
        } catch (SQLException e) {
            return false;
        }
    }

    private void execute(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    private List<String> column(String select) throws SQLException {
        List<String> values = new ArrayList<>();
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(select)) {
            while (rows.next()) {
                values.add(rows.getString(1));
            }
        }
        return values;
    }

    @Override
    public void close() {
        try {
            connection.close();
        } catch (SQLException e) {
            throw DuckDbErrors.explain(e);
        }
    }
}
