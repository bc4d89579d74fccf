package io.tailrace.bench.tpch;

import io.tailrace.bench.harness.JvmLauncher;
import io.tailrace.bench.harness.LaunchSettings;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.SqlJob;
import io.tailrace.jobs.internal.sql.distribute.PlannerLimits;
import io.tailrace.profile.Counter;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Runs each query of a suite as plain SQL with {@code --check}, and says how well it was spread. */
@Command(
        name = "bench/check",
        mixinStandardHelpOptions = true,
        description = "Checks a suite's plain queries against one DuckDB, and how well they are spread.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class QueryCheck implements Callable<Integer> {
    private static final double MAX_SHARE_READ = 0.6;
    private static final double MAX_SHARE_GATHERED = 0.1;

    private enum Aspect {
        ANSWERS,
        SPREAD
    }

    @Parameters(index = "0", description = "tpch or tpcds.")
    private QuerySuite suite;

    @Parameters(index = "1", description = "Below 1, even the smallest tables are spread.")
    private String scale;

    @Parameters(index = "2..*", description = "The queries, such as q7. By default, all.")
    private List<String> chosen = List.of();

    @Option(names = "--workers", split = "/", description = "How many, in this process; 2/3 runs both. Default: 3.")
    private List<String> workerLists = List.of("3");

    @Option(names = "--processes", description = "Run this many workers as processes of one thread and 2G.")
    private int processes;

    @Option(names = "--min-spread", description = "Fail unless this percentage of the queries is spread well.")
    private int minSpread;

    @Option(
            names = "--only",
            description = "From scale 1, a query runs twice: for its answers, and for its spread. This runs one.")
    private @Nullable Aspect only;

    @Option(names = "--explain", description = "Also print each query's stages.")
    private boolean explain;

    @Option(names = "--data", description = "Where generated input is kept between runs.")
    private Path root = LaunchSettings.home().resolve("target/data");

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new QueryCheck())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        Path data = suite.data(root, scale);
        if (processes > 0) {
            return inProcesses();
        }
        if (Double.parseDouble(scale) < 1) {
            System.setProperty(PlannerLimits.SMALL_ROWS_PROPERTY, "0");
        }
        Map<String, String> queries = suite.queries();
        queries.keySet().removeIf(name -> !chosen.isEmpty() && !chosen.contains(name));
        boolean passed = !queries.isEmpty();
        for (String workers : workerLists) {
            passed &= checkAll(queries, data, workers);
        }
        return passed ? 0 : 1;
    }

    private int inProcesses() throws IOException, InterruptedException {
        List<Process> started = new ArrayList<>();
        try {
            for (String workers : TailraceQueries.onLoopback(processes)) {
                List<String> command = JvmLauncher.likeThisOne(QueryCheck.class);
                command.addAll(List.of(
                        "--workers",
                        workers,
                        "--data",
                        root.toString(),
                        "--min-spread",
                        String.valueOf(minSpread),
                        suite.name(),
                        scale));
                command.addAll(chosen);
                if (only != null) {
                    command.add("--only=" + only);
                }
                started.add(new ProcessBuilder(command)
                        .inheritIO()
                        .redirectOutput(
                                started.isEmpty() ? ProcessBuilder.Redirect.INHERIT : ProcessBuilder.Redirect.DISCARD)
                        .start());
            }
            return started.get(0).waitFor();
        } finally {
            started.forEach(Process::destroy);
        }
    }

    private boolean checkAll(Map<String, String> queries, Path data, String workers)
            throws IOException, InterruptedException {
        JobOptions options = TailraceQueries.options(workers);
        int agreed = 0;
        int spread = 0;
        for (Map.Entry<String, String> query : queries.entrySet()) {
            if (explain) {
                System.out.print(
                        TailraceQueries.job(query.getValue(), data).build().explain(options));
            }
            try {
                spread += check(query.getKey(), query.getValue(), data, options) ? 1 : 0;
                agreed++;
            } catch (JobException e) {
                System.out.println(query.getKey() + " FAILED: " + e.getMessage());
            }
        }
        System.out.printf(
                Locale.ROOT,
                "%s at scale %s on %d workers: of %d queries, %d %s and %d %s.%n",
                suite,
                scale,
                options.workers().count(),
                queries.size(),
                agreed,
                only == Aspect.SPREAD ? "finish" : "agree with one DuckDB",
                spread,
                measuresSpread() ? "are spread well" : "have stages");
        return agreed == queries.size() && spread * 100 >= minSpread * queries.size();
    }

    private boolean measuresSpread() {
        return only != Aspect.ANSWERS && Double.parseDouble(scale) >= 1;
    }

    /** Returns whether the query was spread well, or if that is not measured, whether it has stages. */
    private boolean check(String name, String sql, Path data, JobOptions options)
            throws IOException, InterruptedException {
        long[] resultRows = {0};
        SqlJob.ResultReader counter = rows -> {
            for (resultRows[0] = 0; rows.loadNextBatch(); ) {
                resultRows[0] += rows.getVectorSchemaRoot().getRowCount();
            }
        };
        SqlJob.Builder job = TailraceQueries.job(sql, data).readWith(counter);
        JobResult result = (only == Aspect.SPREAD ? job : job.check()).build().run(options);
        if (result.profile().exchanges().isEmpty()) {
            System.out.println(name + " is not spread: " + result.notes());
            return false;
        } else if (!measuresSpread()) {
            return true;
        } else if (only == null) {
            // The check reads the tables too.
            result = TailraceQueries.job(sql, data).readWith(counter).build().run(options);
        }
        LongSummaryStatistics read =
                result.rowsReadByWorker().stream().mapToLong(Long::longValue).summaryStatistics();
        long gathered = result.profile().exchanges().stream()
                .filter(exchange ->
                        exchange.receivers().size() == 1 && exchange.senders().size() > 1)
                .mapToLong(exchange -> exchange.total().get(Counter.ROWS_RECEIVED))
                .sum();
        boolean well = read.getMax() <= MAX_SHARE_READ * read.getSum()
                && gathered < MAX_SHARE_GATHERED * read.getSum() + resultRows[0];
        System.out.printf(
                Locale.ROOT,
                "%-5s %2d exchanges, %5d ms; a worker reads at most %.0f%% of %,d rows, and %,d are gathered%s %s%n",
                name,
                result.profile().exchanges().size(),
                result.elapsed().toMillis(),
                100.0 * read.getMax() / read.getSum(),
                read.getSum(),
                gathered,
                well ? "." : ": NOT SPREAD WELL.",
                String.join(" ", result.notes()));
        return well;
    }
}
