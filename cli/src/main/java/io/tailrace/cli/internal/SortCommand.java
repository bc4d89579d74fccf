package io.tailrace.cli.internal;

import io.tailrace.jobs.Job;
import io.tailrace.jobs.SortJob;
import io.tailrace.spec.SortKey;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code tailrace sort}. */
@Command(
        name = "sort",
        description = "Sort rows into files that are in order when read by name.",
        customSynopsis = "tailrace sort INPUT... --by COL[:desc][:nulls-first],... --out DIR [FLAG...]",
        footer = {"%nExample:", "  tailrace sort orders.csv --by amount:desc,order_id --limit 10 --out largest"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class SortCommand extends TableCommand {
    @Option(
            names = "--by",
            paramLabel = "KEY,...",
            order = -6,
            required = true,
            description = "The order: ascending with nulls last, unless a column is followed by :desc or :nulls-first.")
    private List<String> keys;

    @Option(
            names = "--out",
            paramLabel = "DIR",
            order = -5,
            required = true,
            description = "The files' folder or s3:// prefix, or - for standard output.")
    private String out;

    @Option(names = "--partitions", paramLabel = "N", order = -4, description = "How many files to write. Default: 1.")
    private @Nullable Integer partitions;

    @Option(names = "--limit", paramLabel = "N", order = -3, description = "Keep at most this many rows.")
    private @Nullable Long limit;

    @Option(names = "--offset", paramLabel = "N", order = -2, description = "Skip this many rows first.")
    private long offset;

    @Override
    public Job job() {
        List<SortKey> by = FlagValueParser.sortKeys(keys);
        SortJob job = partitions == null
                ? new SortJob(inputs(), by, output(out))
                : new SortJob(inputs(), by, partitions, output(out));
        job = job.withOffset(offset);
        job = columns().map(job::withColumns).orElse(job);
        job = where().map(job::withWhere).orElse(job);
        return limit == null ? job : job.withLimit(limit);
    }
}
