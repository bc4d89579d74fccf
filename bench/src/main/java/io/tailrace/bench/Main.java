package io.tailrace.bench;

import io.tailrace.bench.harness.Candidate;
import io.tailrace.bench.harness.Case;
import io.tailrace.bench.harness.LaunchSettings;
import io.tailrace.bench.harness.Measurement;
import io.tailrace.bench.report.MarkdownTable;
import io.tailrace.bench.report.Result;
import io.tailrace.bench.report.SvgChart;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code bench/run}. */
@Command(
        name = "bench/run",
        sortOptions = false,
        description = "Runs each case's systems in turn, each launch in a new process, and prints the medians.")
@SuppressWarnings({"FieldCanBeFinal", "FieldMayBeFinal"}) // picocli sets the fields.
public final class Main implements Callable<Integer> {
    @Parameters(paramLabel = "CASE", description = "Default: all of them.")
    private List<String> caseNames = new ArrayList<>();

    @Option(names = "--json", paramLabel = "FILE", description = "Also write the results as JSON.")
    private @Nullable Path json;

    @Option(names = "--chart", paramLabel = "FILE", description = "Also draw the results as SVG.")
    private @Nullable Path chart;

    @Option(names = "--systems", split = ",", paramLabel = "NAME", description = "Run only these systems.")
    private List<String> systems = new ArrayList<>();

    @Option(names = "--launches", paramLabel = "N", description = "Launches of each system. Default: 3.")
    private int launches = 3;

    @Option(names = "--seconds", paramLabel = "S", description = "Warm up, then measure, this long. Default: 2.")
    private double seconds = 2;

    @Option(names = "--data", paramLabel = "DIR", description = "Keeps generated input. Default: bench/target/data.")
    private Path data = LaunchSettings.home().resolve("target/data");

    @Option(names = "--jvm-arg", paramLabel = "FLAG", description = "For the launched JVMs: a profiler's, say.")
    private List<String> jvmArguments = new ArrayList<>();

    @Option(names = "--from", paramLabel = "FILE", description = "Report the results in these JSON files. Run nothing.")
    private List<Path> saved = new ArrayList<>();

    @Option(names = "--list", description = "List the cases and their systems.")
    private boolean list;

    @Option(names = "--help", usageHelp = true, description = "Show this.")
    boolean help;

    private boolean failed;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Main())
                .setExecutionExceptionHandler((failure, command, parsed) -> {
                    boolean wrongCall = failure instanceof IllegalArgumentException;
                    System.err.println(wrongCall ? failure.getMessage() : failure);
                    return wrongCall ? 2 : 1;
                })
                .execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        List<Case> cases = chosenCases();
        if (list) {
            cases.forEach(each -> System.out.printf("%-15s %s %s%n", each.name(), each.description(), systemsOf(each)));
            return 0;
        }
        List<Result> results = new ArrayList<>();
        for (Path file : saved) {
            results.addAll(Result.read(file));
        }
        if (saved.isEmpty()) {
            cases.forEach(each -> results.addAll(run(each)));
        }
        System.out.print(MarkdownTable.of(results));
        if (json != null) {
            Result.write(results, json);
        }
        if (chart != null) {
            Files.writeString(chart, SvgChart.of(results));
        }
        return failed ? 1 : 0;
    }

    private List<Case> chosenCases() {
        if (launches < 1 || !(seconds > 0)) {
            throw new IllegalArgumentException("--launches and --seconds must be above 0.");
        }
        for (Path file : new Path[] {json, chart}) {
            if (file != null && !Files.isDirectory(file.toAbsolutePath().resolveSibling(""))) {
                throw new IllegalArgumentException("The folder of " + file + " does not exist.");
            }
        }
        List<Case> cases = caseNames.isEmpty()
                ? Cases.ALL
                : caseNames.stream().distinct().map(Cases::named).toList();
        for (String system : systems) {
            if (cases.stream().noneMatch(each -> systemsOf(each).contains(system))) {
                throw new IllegalArgumentException("None of these cases has a system '" + system + "': see --list.");
            }
        }
        return cases;
    }

    private static List<String> systemsOf(Case benchmark) {
        return benchmark.candidates().stream().map(Candidate::system).toList();
    }

    /** A system that fails once has no result, and the others go on. */
    private List<Result> run(Case benchmark) {
        LaunchSettings settings = new LaunchSettings(data.toAbsolutePath(), seconds, jvmArguments);
        Map<Candidate, List<Measurement>> measured = new LinkedHashMap<>();
        benchmark.candidates().stream()
                .filter(candidate -> systems.isEmpty() || systems.contains(candidate.system()))
                .forEach(candidate -> measured.put(candidate, new ArrayList<>()));
        for (int launch = 0; launch < launches; launch++) {
            List<Candidate> order = new ArrayList<>(measured.keySet());
            Collections.rotate(order, launch);
            for (Candidate candidate : order) {
                String label = benchmark.name() + ", " + candidate.system() + ", launch " + (launch + 1);
                try {
                    Measurement measurement = candidate.launch(benchmark.name(), settings);
                    measured.computeIfAbsent(candidate, unused -> new ArrayList<>())
                            .add(measurement);
                    System.err.printf("%s: %,.0f rows/s%n", label, measurement.rowsPerSecond());
                } catch (Exception e) {
                    System.err.println(label + " FAILED: " + e);
                    measured.remove(candidate);
                    failed = true;
                }
            }
        }
        return measured.entrySet().stream()
                .map(entry -> Result.of(benchmark.name(), entry.getKey(), entry.getValue()))
                .toList();
    }
}
