package io.tailrace.bench.report;

import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;

/** Results as a Markdown table that also lines up in a terminal. */
public final class MarkdownTable {
    private static final String ROW = "| %-15s | %-18s | %21s | %7s | %8s | %6s | %14s |%n";

    private MarkdownTable() {}

    public static String of(List<Result> results) {
        StringBuilder table = new StringBuilder();
        table.append(ROW.formatted("case", "system", "median", "MB/s", "CPU s/GB", "spread", "first's speed"));
        table.append(
                ROW.formatted("", "", ":", ":", ":", ":", ":").replace(' ', '-').replace(":-", "-:"));
        Result.byCase(results).values().forEach(systems -> {
            Result first = systems.get(0);
            for (int index = 0; index < systems.size(); index++) {
                Result result = systems.get(index);
                table.append(ROW.formatted(
                        index == 0 ? result.caseName() : "",
                        result.system(),
                        result.headline(),
                        result.isLatency() ? "" : format("%.0f", result.bytesPerSecond() / 1e6),
                        result.isLatency() ? "" : format("%.2f", result.cpuSecondsPerGB()),
                        spread(result),
                        index == 0 ? "" : format("%.2f times", first.speed() / result.speed())));
            }
        });
        return table.toString();
    }

    /** The gap between the fastest launch and the slowest, as a share of the median. */
    private static String spread(Result result) {
        DoubleSummaryStatistics rates =
                result.launchRowsPerSecond().stream().mapToDouble(rate -> rate).summaryStatistics();
        return rates.getCount() < 2
                ? ""
                : format("%.0f%%", 100 * (rates.getMax() - rates.getMin()) / result.rowsPerSecond());
    }

    private static String format(String pattern, double value) {
        return String.format(Locale.ROOT, pattern, value);
    }
}
