package io.tailrace.bench.report;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.tailrace.bench.harness.Candidate;
import io.tailrace.bench.harness.Measurement;
import io.tailrace.bench.harness.ProcessCandidate;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * One system's median launch in one case: an entry of the JSON.
 *
 * @param processSeconds the time of the whole process, in a case that measures that
 * @param launchRowsPerSecond the rate of every launch, in the order run
 */
public record Result(
        @JsonProperty("case") String caseName,
        String system,
        double rowsPerSecond,
        double bytesPerSecond,
        double cpuSecondsPerGB,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) double processSeconds,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) double medianMicros,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) double p99Micros,
        List<Double> launchRowsPerSecond) {
    public static Result of(String caseName, Candidate candidate, List<Measurement> launches) {
        Measurement median = Measurement.median(launches);
        return new Result(
                caseName,
                candidate.system(),
                median.rowsPerSecond(),
                median.work().bytes() / median.seconds(),
                median.cpuSeconds() / (median.work().bytes() / 1e9),
                candidate instanceof ProcessCandidate ? median.seconds() : 0,
                median.medianMicros(),
                median.p99Micros(),
                launches.stream().map(Measurement::rowsPerSecond).toList());
    }

    public static List<Result> read(Path json) throws IOException {
        return List.of(new ObjectMapper().readValue(json.toFile(), Result[].class));
    }

    public static void write(List<Result> results, Path json) throws IOException {
        new ObjectMapper().writerWithDefaultPrettyPrinter().writeValue(json.toFile(), results);
    }

    static Map<String, List<Result>> byCase(List<Result> results) {
        return results.stream()
                .collect(Collectors.groupingBy(Result::caseName, LinkedHashMap::new, Collectors.toList()));
    }

    boolean isLatency() {
        return medianMicros > 0;
    }

    /** What systems are compared by: more is better. */
    double speed() {
        return isLatency() ? 1 / medianMicros : rowsPerSecond;
    }

    /** The figure in the unit that suits the case. */
    String headline() {
        if (isLatency()) {
            return String.format(Locale.ROOT, "%.0f us, p99 %.0f us", medianMicros, p99Micros);
        }
        return processSeconds > 0
                ? String.format(Locale.ROOT, "%.1f s", processSeconds)
                : String.format(Locale.ROOT, "%.2f M rows/s", rowsPerSecond / 1e6);
    }
}
