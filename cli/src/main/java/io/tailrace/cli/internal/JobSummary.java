package io.tailrace.cli.internal;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import org.jspecify.annotations.Nullable;

/** What a job did, in a line or two, or as JSON. */
final class JobSummary {
    private JobSummary() {}

    static List<String> of(JobResult result, @Nullable Output output) {
        List<String> lines = new ArrayList<>(result.notes());
        if (!result.tasks().isEmpty()) {
            lines.add("The job had " + describe(result.tasks()));
        }
        String how = String.format(
                Locale.ROOT,
                "in %.1f s with %s.",
                result.elapsed().toMillis() / 1e3,
                count(result.workers(), "worker"));
        if (output == null) {
            lines.add("Finished " + how);
            return lines;
        }
        LongSummaryStatistics rows =
                result.parts().stream().mapToLong(JobResult.Part::rows).summaryStatistics();
        lines.add("Wrote " + count(result.rows(), "row") + " (" + size(result.bytes()) + ") to "
                + (output.stream().isPresent()
                        ? "standard output"
                        : count(rows.getCount(), "file") + " in " + output.location())
                + ", " + how);
        if (rows.getCount() > 1) {
            lines.add(String.format(Locale.ROOT, "The files have from %,d to %,d rows.", rows.getMin(), rows.getMax()));
        }
        return lines;
    }

    static String json(JobResult result) {
        ObjectNode summary = JsonNodeFactory.instance
                .objectNode()
                .put("rows", result.rows() + result.printedRows())
                .put("bytes", result.bytes());
        ArrayNode files = summary.putArray("files");
        result.parts()
                .forEach(part -> files.addObject()
                        .put("path", part.location())
                        .put("rows", part.rows())
                        .put("bytes", part.bytes()));
        ArrayNode columns = summary.putArray("columns");
        result.columns()
                .forEach(
                        column -> columns.addObject().put("name", column.name()).put("type", column.type()));
        result.notes().forEach(summary.putArray("notes")::add);
        result.rowsReadByWorker().forEach(summary.putArray("rowsReadByWorker")::add);
        if (!result.tasks().isEmpty()) {
            putTasks(summary.putObject("tasks"), result.tasks());
        }
        return summary.toPrettyString() + "\n";
    }

    /** The sums over these stages. */
    static void putTasks(ObjectNode json, List<JobResult.StageTasks> stages) {
        JobResult.StageTasks all = sum(stages);
        json.put("total", all.total()).put("reused", all.reused()).put("retried", all.retried());
    }

    static String describe(List<JobResult.StageTasks> stages) {
        JobResult.StageTasks all = sum(stages);
        return String.format(
                Locale.ROOT,
                "%s: %,d run, %,d reused from an earlier run, and %,d retried.",
                count(all.total(), "task"),
                all.total() - all.reused(),
                all.reused(),
                all.retried());
    }

    private static JobResult.StageTasks sum(List<JobResult.StageTasks> stages) {
        return new JobResult.StageTasks(
                "",
                stages.stream().mapToInt(JobResult.StageTasks::total).sum(),
                stages.stream().mapToInt(JobResult.StageTasks::reused).sum(),
                stages.stream().mapToInt(JobResult.StageTasks::retried).sum());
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
