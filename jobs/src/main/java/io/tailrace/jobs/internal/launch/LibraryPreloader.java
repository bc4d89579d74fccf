package io.tailrace.jobs.internal.launch;

import java.sql.SQLException;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.vector.types.Types;
import org.apache.arrow.vector.types.pojo.Schema;
import org.duckdb.DuckDBDriver;

/** The libraries that are slowest to load: DuckDB, and Arrow's schemas, which bring Jackson. */
public final class LibraryPreloader {
    private LibraryPreloader() {}

    /**
     * Has another processor load them while this one reads flags and starts a node. Wait for the result before the
     * process exits, which would unload DuckDB's native library while the thread uses it.
     */
    public static CompletableFuture<Void> loadAhead() {
        return CompletableFuture.runAsync(
                LibraryPreloader::load, task -> new Thread(task, "tailrace-libraries").start());
    }

    /** It uses the same entry points as a worker, so that the two cannot initialise classes in opposite orders. */
    private static void load() {
        try {
            Properties settings = new Properties();
            settings.put("threads", "1");
            settings.put("async_threads", "0");
            new DuckDBDriver().connect("jdbc:duckdb:", settings).close();
            var unusedSchema = new Schema(List.of());
            var unusedType = Types.MinorType.NULL.getType();
        } catch (SQLException | Error | RuntimeException cannotLoad) {
            // A job that needs the library gets the same error, and explains it.
        }
    }
}
