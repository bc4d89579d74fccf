package io.tailrace.cli.internal;

import io.tailrace.jobs.JobResult;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;

/** What a job did, in a line or two. */
final class JobSummary {
    private JobSummary() {}

    static List<String> of(JobResult result) {
        List<String> lines = new ArrayList<>(result.notes());
        String how = String.format(
                Locale.ROOT,
                "in %.1f s with %s.",
                result.elapsed().toMillis() / 1e3,
                count(result.workers(), "worker"));
        if (result.parts().isEmpty()) {
            lines.add("Finished " + how);
            return lines;
        }
        LongSummaryStatistics rows =
                result.parts().stream().mapToLong(JobResult.Part::rows).summaryStatistics();
        lines.add("Wrote " + count(result.rows(), "row") + " (" + size(result.bytes()) + ") to "
                + count(rows.getCount(), "file") + " in "
                + result.parts().get(0).file().getParent() + ", " + how);
        if (rows.getCount() > 1) {
            lines.add(String.format(Locale.ROOT, "The files have from %,d to %,d rows.", rows.getMin(), rows.getMax()));
        }
        return lines;
    }

    private static String count(long number, String noun) {
        return String.format(Locale.ROOT, "%,d %s%s", number, noun, number == 1 ? "" : "s");
    }

    private static String size(long bytes) {
        int power = Math.min(4, (63 - Long.numberOfLeadingZeros(bytes | 1)) / 10);
        return power == 0
                ? count(bytes, "byte")
                : String.format(Locale.ROOT, "%.1f %siB", bytes / Math.pow(1024, power), " KMGT".charAt(power));
    }
}
