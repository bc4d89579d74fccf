package io.tailrace.bench.tpch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.SqlJob;
import io.tailrace.jobs.Workers;
import io.tailrace.spec.Address;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Runs each query as a whole job: its time includes the workers' nodes, the footers, and planning. */
final class TailraceQueries {
    /** What each process has when the workers are processes. */
    private static final long PROCESS_MEMORY_BYTES = 2L << 30;

    private TailraceQueries() {}

    /** Takes the folder of the tables and the {@link #options workers}, and serves a {@link QueryCase}. A request is SQL, or a job file. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        JobOptions options = options(arguments[1]);
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String request = requests.readLine(); request != null; request = requests.readLine()) {
            String sql = request.endsWith(".sql") ? Files.readString(Path.of(request)) : request;
            List<String> rows = run(job(sql, Path.of(arguments[0])), options);
            System.out.println(rows.stream().map(row -> row + "\n").collect(joining()));
        }
    }

    /** @param workers how many run in this process, or {@code RANK@HOST:PORT,...} for a process of one thread */
    static JobOptions options(String workers) {
        int at = workers.indexOf('@');
        if (at < 0) {
            return JobOptions.builder()
                    .workers(Workers.inProcess(Integer.parseInt(workers)))
                    .build();
        }
        List<Address> peers = Arrays.stream(workers.substring(at + 1).split(",", -1))
                .map(Address::parse)
                .toList();
        return JobOptions.builder()
                .workers(Workers.peers(peers, Integer.parseInt(workers.substring(0, at))))
                .threads(1)
                .memoryBytes(PROCESS_MEMORY_BYTES)
                .build();
    }

    /** The {@link #options workers} of each of so many processes, on ports that are free now. */
    static List<String> onLoopback(int processes) throws IOException {
        List<ServerSocket> sockets = new ArrayList<>();
        try {
            while (sockets.size() < processes) {
                sockets.add(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
            }
            String peers = sockets.stream()
                    .map(socket -> Address.loopback(socket.getLocalPort()).toString())
                    .collect(joining(","));
            return IntStream.range(0, processes)
                    .mapToObj(rank -> rank + "@" + peers)
                    .toList();
        } finally {
            for (ServerSocket socket : sockets) {
                socket.close();
            }
        }
    }

    /** The job, with the tables that it names. */
    static SqlJob.Builder job(String sql, Path data) throws IOException {
        List<String> words = List.of(sql.replaceAll("--.*", "").split("\\W+", 0));
        SqlJob.Builder job = SqlJob.builder("query", sql);
        QuerySuite.tables(data).stream()
                .filter(words::contains)
                .forEach(table -> job.table(table, TpchData.file(data, table).toString()));
        return job;
    }

    static List<String> run(SqlJob.Builder job, JobOptions options) throws InterruptedException {
        List<String> rows = new ArrayList<>();
        var unused = run(job, options, rows);
        return rows;
    }

    /** Adds the job's rows to the list. */
    static JobResult run(SqlJob.Builder job, JobOptions options, List<String> rows) throws InterruptedException {
        return job.readWith(result -> {
                    while (result.loadNextBatch()) {
                        addRows(result.getVectorSchemaRoot(), rows);
                    }
                })
                .build()
                .run(options);
    }

    private static void addRows(VectorSchemaRoot batch, List<String> rows) {
        for (int row = 0; row < batch.getRowCount(); row++) {
            StringJoiner line = new StringJoiner("|");
            for (FieldVector column : batch.getFieldVectors()) {
                line.add(String.valueOf(
                        column instanceof DateDayVector days && !days.isNull(row)
                                ? LocalDate.ofEpochDay(days.get(row))
                                : column.getObject(row)));
            }
            rows.add(line.toString());
        }
    }
}
