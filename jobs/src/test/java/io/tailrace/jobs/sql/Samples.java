package io.tailrace.jobs.sql;

import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.SqlJob;
import io.tailrace.jobs.Workers;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/** Tables in three files each, so that up to three workers have a share, and ways to run jobs over them. */
public final class Samples {
    private final Path folder;
    private final List<String> tables = new ArrayList<>();

    Samples(Path folder) {
        this.folder = folder;
    }

    /** Tables l(k, v, s) and r(k, v, s), whose keys repeat, overlap in part, and are sometimes null. */
    static Samples leftAndRight(Path folder) throws IOException, SQLException {
        return new Samples(folder)
                .with(
                        "l",
                        "SELECT nullif(hash(i) % 23, 0)::INT AS k, nullif(hash(i, 1) % 7, 0)::INT AS v, 's' || i % 5 AS s FROM range(90) t(i)")
                .with(
                        "r",
                        "SELECT nullif(hash(i, 2) % 23 + 8, 9)::BIGINT AS k, nullif(hash(i, 3) % 9, 1)::INT AS v, 's' || i % 4 AS s FROM range(45) t(i)");
    }

    Samples with(String table, String select) throws IOException, SQLException {
        Path files = Files.createDirectory(folder.resolve(table));
        try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duckDb.createStatement()) {
            statement.execute("CREATE TABLE t AS " + select);
            for (int i = 0; i < 3; i++) {
                statement.execute(
                        "COPY (FROM t WHERE rowid % 3 = " + i + ") TO '" + files.resolve(i + ".parquet") + "'");
            }
        }
        tables.add(table);
        return this;
    }

    /** The job, with the tables that it names. */
    SqlJob.Builder job(String sql) {
        SqlJob.Builder job = SqlJob.builder("job.sql", sql);
        tables.stream()
                .filter(table -> sql.matches("(?si).*\\b" + table + "\\b.*"))
                .forEach(table -> job.table(table, folder.resolve(table).toString()));
        return job;
    }

    JobOptions.Builder withCheckpoint(int workers) {
        return on(workers).checkpoint(folder.resolve("checkpoint").toString());
    }

    JobOptions.Builder on(int workers) {
        return JobOptions.builder().workers(Workers.inProcess(workers)).temp(folder);
    }

    /** What a job printed, and its summary. */
    record Run(String csv, JobResult result) {}

    Run run(String sql, JobOptions.Builder options) throws InterruptedException {
        StringWriter out = new StringWriter();
        JobResult result = job(sql).printTo(out).build().run(options.build());
        return new Run(out.toString(), result);
    }

    /** Runs a job on three workers, and fails unless one DuckDB agrees. */
    Run checked(String sql) throws InterruptedException {
        StringWriter out = new StringWriter();
        JobResult result = job(sql).printTo(out).check().build().run(on(3).build());
        return new Run(out.toString(), result);
    }

    String explain(String sql) throws InterruptedException {
        return job(sql).build().explain(on(1).build());
    }

    /** The rows of a query in a DuckDB that knows nothing of Tailrace, each with commas between its values. */
    public static List<String> queryDuckDb(String select) throws SQLException {
        try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duckDb.createStatement();
                ResultSet result = statement.executeQuery(select)) {
            List<String> rows = new ArrayList<>();
            while (result.next()) {
                StringJoiner row = new StringJoiner(",");
                for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                    row.add(result.getString(column));
                }
                rows.add(row.toString());
            }
            return rows;
        }
    }
}
