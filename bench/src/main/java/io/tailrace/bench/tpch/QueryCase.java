package io.tailrace.bench.tpch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.tailrace.bench.harness.Candidate;
import io.tailrace.bench.harness.Case;
import io.tailrace.bench.harness.InputSize;
import io.tailrace.bench.harness.JvmLauncher;
import io.tailrace.bench.harness.LaunchSettings;
import io.tailrace.bench.harness.Measurement;
import io.trino.tpch.TpchTable;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * One system's way through the 22 queries at scale 1. It runs in a process of its own, which takes a request on each line
 * of its input, and answers with a line for each row and then an empty one. Every answer is compared with DuckDB's.
 *
 * @param request the line that asks for a query
 */
public record TpchCase(String system, JvmLauncher jvm, String mainClass, IntFunction<String> request)
        implements Candidate {
    static final int QUERIES = 22;

    private static final int WARM_UP_PASSES = 2;
    /** As a multiple of the time for which the cases in memory are measured. */
    private static final int LONGER = 5;

    private static final int WARM_UP_LONGER = 15;

    public static Case asCase() {
        return Case.of(
                "tpch",
                "the 22 queries at scale 1 over Parquet, warm; lineitem's rows over the geometric mean of their times",
                new TpchCase(
                        "tailrace",
                        JvmLauncher.PLAIN,
                        TailraceQueries.class.getName(),
                        query -> jobFile(query).toString()),
                new TpchCase("duckdb", JvmLauncher.PLAIN, DuckDbQueries.class.getName(), TpchCase::standardText),
                new TpchCase(
                        "spark", JvmLauncher.SPARK, "io.tailrace.bench.spark.SparkQueries", TpchCase::standardText));
    }

    static Path jobFile(int query) {
        return LaunchSettings.home().resolveSibling(String.format(Locale.ROOT, "examples/tpch/q%02d.sql", query));
    }

    /** The specification's query on one line, with no stages, so that each system plans it as it likes. */
    static String standardText(int query) {
        return resource("q" + query + ".sql")
                .replaceAll("--.*", "")
                .replaceAll("\\s+", " ")
                .replaceAll("(?i)decimal '(.*?)'", "$1")
                .replace("REPLACE VIEW", "REPLACE TEMP VIEW")
                .strip();
    }

    static String resource(String name) {
        try (InputStream text = requireNonNull(TpchTable.class.getResourceAsStream("queries/" + name))) {
            return new String(text.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new IllegalStateException("The TPC-H library's " + name + " cannot be read.", e);
        }
    }

    @Override
    public Measurement launch(String caseName, LaunchSettings settings) throws Exception {
        Path data = settings.data().resolve("tpch-sf1");
        TpchData.writeMissing(1, data);
        List<QueryResult> expected = new ArrayList<>();
        long rows;
        try (DuckDbQueries reference = new DuckDbQueries(data)) {
            rows = Long.parseLong(reference.run("SELECT count(*) FROM lineitem").get(0));
            for (int query = 1; query <= QUERIES; query++) {
                expected.add(new QueryResult(reference.run(standardText(query))));
            }
        }
        Process process = new ProcessBuilder(jvm.command(settings, mainClass, data.toString()))
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        try (PrintStream requests = new PrintStream(process.getOutputStream(), true, UTF_8);
                BufferedReader answers = process.inputReader(UTF_8)) {
            long warmNanos = System.nanoTime() + (long) (settings.seconds() * WARM_UP_LONGER * 1e9);
            for (int pass = 0; pass < WARM_UP_PASSES || System.nanoTime() - warmNanos < 0; pass++) {
                var unused = pass(requests, answers, expected);
            }
            Duration cpuBefore = cpu(process);
            List<double[]> passes = new ArrayList<>();
            long startNanos = System.nanoTime();
            do {
                passes.add(pass(requests, answers, expected));
            } while (System.nanoTime() - startNanos < settings.seconds() * LONGER * 1e9);
            double busyCores = cpu(process).minus(cpuBefore).toNanos() / (double) (System.nanoTime() - startNanos);
            double seconds = report(passes);
            return new Measurement(
                    new InputSize(rows, Files.size(TpchData.file(data, "lineitem"))),
                    seconds,
                    seconds * busyCores,
                    0,
                    0);
        } finally {
            process.destroy();
            process.waitFor();
        }
    }

    private static Duration cpu(Process process) {
        return process.info().totalCpuDuration().orElse(Duration.ZERO);
    }

    /** Returns each query's seconds. */
    private double[] pass(PrintStream requests, BufferedReader answers, List<QueryResult> expected) throws IOException {
        double[] seconds = new double[QUERIES];
        for (int query = 1; query <= QUERIES; query++) {
            String line = request.apply(query);
            List<String> rows = new ArrayList<>();
            long startNanos = System.nanoTime();
            requests.println(line);
            for (String row = answers.readLine(); !"".equals(row); row = answers.readLine()) {
                if (row == null) {
                    throw new IOException("The process ended during query " + query + ".");
                }
                rows.add(row);
            }
            seconds[query - 1] = (System.nanoTime() - startNanos) / 1e9;
            if (!new QueryResult(rows).isCloseTo(expected.get(query - 1))) {
                throw new IllegalStateException("The answer to query " + query + " is not DuckDB's.");
            }
        }
        return seconds;
    }

    /** Prints each query's median time, and returns their geometric mean. */
    private double report(List<double[]> passes) {
        double[] medians = IntStream.range(0, QUERIES)
                .mapToDouble(i ->
                        passes.stream().mapToDouble(pass -> pass[i]).sorted().toArray()[passes.size() / 2])
                .toArray();
        StringBuilder line = new StringBuilder(String.format(Locale.ROOT, "tpch, %-8s ms:", system));
        double logarithms = 0;
        for (int i = 0; i < QUERIES; i++) {
            line.append(String.format(Locale.ROOT, " Q%d %.0f,", i + 1, medians[i] * 1e3));
            logarithms += Math.log(medians[i]);
        }
        double mean = Math.exp(logarithms / QUERIES);
        System.out.printf(Locale.ROOT, "%s geometric mean %.0f%n", line, mean * 1e3);
        return mean;
    }
}
