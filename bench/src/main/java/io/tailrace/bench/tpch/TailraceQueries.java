package io.tailrace.bench.tpch;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.SqlJob;
import io.tailrace.jobs.Workers;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Runs each query as a whole job on two workers: its time includes their nodes, the footers, and planning. */
final class TailraceQueries {
    private TailraceQueries() {}

    /** Takes the folder of the tables, and serves a {@link TpchCase}. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        JobOptions options = JobOptions.builder().workers(Workers.inProcess(2)).build();
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String file = requests.readLine(); file != null; file = requests.readLine()) {
            System.out.println(String.join("\n", run(job(Path.of(file), Path.of(arguments[0])), options)) + "\n");
        }
    }

    /** The job, with the tables that it names. */
    static SqlJob.Builder job(Path file, Path data) throws IOException {
        List<String> words =
                List.of(Files.readString(file).replaceAll("--.*", "").split("\\W+", 0));
        SqlJob.Builder job = SqlJob.builder(file);
        TpchData.TABLES.stream()
                .filter(words::contains)
                .forEach(table -> job.table(table, TpchData.file(data, table).toString()));
        return job;
    }

    static List<String> run(SqlJob.Builder job, JobOptions options) throws InterruptedException {
        List<String> rows = new ArrayList<>();
        var unused = job.readWith(result -> {
                    while (result.loadNextBatch()) {
                        addRows(result.getVectorSchemaRoot(), rows);
                    }
                })
                .build()
                .run(options);
        return rows;
    }

    private static void addRows(VectorSchemaRoot batch, List<String> rows) {
        for (int row = 0; row < batch.getRowCount(); row++) {
            StringJoiner line = new StringJoiner("|");
            for (FieldVector column : batch.getFieldVectors()) {
                line.add(String.valueOf(
                        column instanceof DateDayVector days
                                ? LocalDate.ofEpochDay(days.get(row))
                                : column.getObject(row)));
            }
            rows.add(line.toString());
        }
    }
}
