package io.tailrace.bench.tpch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.tailrace.bench.harness.Candidate;
import io.tailrace.bench.harness.Case;
import io.tailrace.bench.harness.InputSize;
import io.tailrace.bench.harness.JvmLauncher;
import io.tailrace.bench.harness.LaunchSettings;
import io.tailrace.bench.harness.Measurement;
import io.tailrace.bench.stored.LineitemShuffle;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BinaryOperator;

/**
 * One system's way through a suite of queries. It runs in processes of its own, each of which takes a request on each line
 * of its input, and answers with a line for each row and then an empty one. Every answer is compared with the suite's.
 */
public final class QueryCase implements Candidate {
    /** As a multiple of the time for which the cases in memory are measured. */
    private static final int LONGER = 5;

    private static final int WARM_UP_LONGER = 15;
    private static final String SPARK_QUERIES = "io.tailrace.bench.spark.SparkQueries";

    /** Spark with Comet's native operators and shuffle, which keep their memory off the heap. */
    private static final JvmLauncher COMET = new JvmLauncher("comet", JvmLauncher.SPARK.flags())
            .with(
                    "-Dspark.plugins=org.apache.spark.CometPlugin",
                    "-Dspark.shuffle.manager=org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
                    "-Dspark.memory.offHeap.enabled=true",
                    "-Dspark.memory.offHeap.size=4g");

    private final QuerySuite suite;
    private final String scale;
    private final Engine engine;

    /**
     * @param processes 0 if its workers, if it has any, are two in one process
     * @param request gives the line that asks for a query, from its name and text
     */
    private record Engine(
            String system, JvmLauncher jvm, String mainClass, int processes, BinaryOperator<String> request) {
        static final Engine DUCKDB =
                new Engine("duckdb", JvmLauncher.PLAIN, DuckDbQueries.class.getName(), 0, (name, sql) -> sql);

        static Engine tailrace(String system, int processes, BinaryOperator<String> request) {
            return new Engine(system, JvmLauncher.COMMAND, TailraceQueries.class.getName(), processes, request);
        }

        static Engine shuffle(String system, LineitemShuffle.ShuffleMode mode) {
            return new Engine(
                    system, JvmLauncher.PLAIN, LineitemShuffle.class.getName(), 0, (name, sql) -> mode.name());
        }

        static Engine spark(String system, JvmLauncher jvm) {
            return new Engine(system, jvm, SPARK_QUERIES, 0, (name, sql) -> sql.replace('"', '`'));
        }
    }

    private record Server(Process process, PrintStream requests, BufferedReader answers) {}

    private QueryCase(QuerySuite suite, String scale, Engine engine) {
        this.suite = suite;
        this.scale = scale;
        this.engine = engine;
    }

    public static Case tpch() {
        return of(
                "tpch",
                "the 22 queries at scale 1",
                QuerySuite.TPCH,
                "1",
                Engine.tailrace("tailrace", 0, (name, sql) -> sql),
                Engine.tailrace(
                        "tailrace-staged", 0, (name, sql) -> jobFile(name).toString()),
                Engine.DUCKDB,
                Engine.spark("spark", JvmLauncher.SPARK),
                Engine.spark("comet", COMET));
    }

    public static Case tpcds() {
        return of(
                "tpcds",
                "103 queries derived from TPC-DS at scale 1",
                QuerySuite.TPCDS,
                "1",
                Engine.tailrace("tailrace", 0, (name, sql) -> sql),
                Engine.DUCKDB,
                Engine.spark("spark", JvmLauncher.SPARK),
                Engine.spark("comet", COMET));
    }

    public static Case scaleOut() {
        return of(
                "scale-out",
                "TPC-H at scale 10 on 2 processes of one thread and 2G, beside one such process,",
                QuerySuite.TPCH,
                "10",
                Engine.tailrace("tailrace", 2, (name, sql) -> sql),
                Engine.tailrace("tailrace-1", 1, (name, sql) -> sql));
    }

    public static Case stored() {
        return of(
                "stored",
                "lineitem at scale 1 through a stored shuffle of 200 partitions to a count and a checksum,",
                QuerySuite.SHUFFLE,
                "1",
                Engine.shuffle("tailrace", LineitemShuffle.ShuffleMode.STORED),
                Engine.shuffle("tailrace-pipelined", LineitemShuffle.ShuffleMode.PIPELINED),
                Engine.spark("spark", JvmLauncher.SPARK),
                Engine.spark("comet", COMET));
    }

    private static Case of(String name, String work, QuerySuite suite, String scale, Engine... engines) {
        return new Case(
                name,
                work + " over Parquet, warm; " + suite.largestTable()
                        + "'s rows over the geometric mean of the queries' times",
                Arrays.stream(engines)
                        .<Candidate>map(engine -> new QueryCase(suite, scale, engine))
                        .toList());
    }

    private static Path jobFile(String query) {
        int number = Integer.parseInt(query.substring(1));
        return LaunchSettings.home().resolveSibling(String.format(Locale.ROOT, "examples/tpch/q%02d.sql", number));
    }

    @Override
    public String system() {
        return engine.system();
    }

    @Override
    public Measurement launch(String caseName, LaunchSettings settings) throws Exception {
        Path data = suite.data(settings.data(), scale);
        Map<String, String> queries = suite.queries();
        Map<String, QueryResult> expected = new HashMap<>();
        long rows;
        try (DuckDbQueries reference = new DuckDbQueries(data)) {
            rows = Long.parseLong(reference
                    .run("SELECT count(*) FROM " + suite.largestTable())
                    .get(0));
            for (Map.Entry<String, String> query : queries.entrySet()) {
                expected.put(query.getKey(), new QueryResult(suite.answer(query.getValue(), data, reference)));
            }
        }
        List<Server> servers = new ArrayList<>();
        try {
            for (String workers : workers()) {
                Process process = new ProcessBuilder(
                                engine.jvm().command(settings, engine.mainClass(), data.toString(), workers))
                        .redirectError(ProcessBuilder.Redirect.INHERIT)
                        .start();
                servers.add(new Server(
                        process, new PrintStream(process.getOutputStream(), true, UTF_8), process.inputReader(UTF_8)));
            }
            // A pass at scale 10 is long enough to warm a JVM up.
            int warmUpPasses = scale.equals("1") ? 2 : 1;
            long warmNanos = System.nanoTime() + (long) (settings.seconds() * WARM_UP_LONGER * 1e9);
            for (int pass = 0; pass < warmUpPasses || System.nanoTime() - warmNanos < 0; pass++) {
                var unused = pass(servers, queries, expected);
            }
            Duration cpuBefore = cpu(servers);
            List<double[]> passes = new ArrayList<>();
            long startNanos = System.nanoTime();
            do {
                passes.add(pass(servers, queries, expected));
            } while (System.nanoTime() - startNanos < settings.seconds() * LONGER * 1e9);
            double busyCores = cpu(servers).minus(cpuBefore).toNanos() / (double) (System.nanoTime() - startNanos);
            double seconds = report(caseName, List.copyOf(queries.keySet()), passes);
            return new Measurement(
                    new InputSize(rows, Files.size(TpchData.file(data, suite.largestTable()))),
                    seconds,
                    seconds * busyCores,
                    0,
                    0);
        } finally {
            for (Server server : servers) {
                server.process().destroy();
                server.process().waitFor();
            }
        }
    }

    private List<String> workers() throws IOException {
        return engine.processes() == 0 ? List.of("2") : TailraceQueries.onLoopback(engine.processes());
    }

    private static Duration cpu(List<Server> servers) {
        return servers.stream()
                .map(server -> server.process().info().totalCpuDuration().orElse(Duration.ZERO))
                .reduce(Duration.ZERO, Duration::plus);
    }

    /** Returns each query's seconds. */
    private double[] pass(List<Server> servers, Map<String, String> queries, Map<String, QueryResult> expected)
            throws IOException {
        double[] seconds = new double[queries.size()];
        int index = 0;
        for (Map.Entry<String, String> query : queries.entrySet()) {
            String line = engine.request().apply(query.getKey(), query.getValue());
            List<String> rows = new ArrayList<>();
            long startNanos = System.nanoTime();
            servers.forEach(server -> server.requests().println(line));
            for (Server server : servers) {
                for (String row = server.answers().readLine();
                        !"".equals(row);
                        row = server.answers().readLine()) {
                    if (row == null) {
                        throw new IOException("The process ended during " + query.getKey() + ".");
                    }
                    rows.add(row);
                }
            }
            seconds[index++] = (System.nanoTime() - startNanos) / 1e9;
            QueryResult wanted = requireNonNull(expected.get(query.getKey()));
            // TPC-DS leaves ties and the place of nulls open, so a LIMIT keeps other rows in each system.
            if (suite == QuerySuite.TPCDS
                    ? rows.size() != wanted.rows().size()
                    : !new QueryResult(rows).isCloseTo(wanted)) {
                throw new IllegalStateException("The answer to " + query.getKey() + " is not the expected one.");
            }
        }
        return seconds;
    }

    /** Prints each query's median time, and returns their geometric mean. */
    private double report(String caseName, List<String> queries, List<double[]> passes) {
        StringBuilder line = new StringBuilder(String.format(Locale.ROOT, "%s, %-8s ms:", caseName, system()));
        double logarithms = 0;
        for (int i = 0; i < queries.size(); i++) {
            int query = i;
            double median =
                    passes.stream().mapToDouble(pass -> pass[query]).sorted().toArray()[passes.size() / 2];
            line.append(String.format(Locale.ROOT, " %s %.0f,", queries.get(i), median * 1e3));
            logarithms += Math.log(median);
        }
        double mean = Math.exp(logarithms / queries.size());
        System.out.printf(Locale.ROOT, "%s geometric mean %.0f%n", line, mean * 1e3);
        return mean;
    }
}
