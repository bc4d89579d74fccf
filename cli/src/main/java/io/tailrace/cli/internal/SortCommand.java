package io.tailrace.cli.internal;

import io.tailrace.jobs.Job;
import io.tailrace.jobs.SortJob;
import java.nio.file.Path;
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

    @Option(names = "--out", paramLabel = "DIR", order = -5, required = true, description = "The folder for the files.")
    private Path folder;

    @Option(names = "--partitions", paramLabel = "N", order = -4, description = "How many files to write. Default: 1.")
    private int partitions = 1;

    @Option(names = "--limit", paramLabel = "N", order = -3, description = "Keep at most this many rows.")
    private @Nullable Long limit;

    @Option(names = "--offset", paramLabel = "N", order = -2, description = "Skip this many rows first.")
    private long offset;

    @Override
    public Job job() {
        SortJob job =
                new SortJob(inputs(), FlagValueParser.sortKeys(keys), partitions, output(folder)).withOffset(offset);
        job = columns().map(job::withColumns).orElse(job);
        job = where().map(job::withWhere).orElse(job);
        return limit == null ? job : job.withLimit(limit);
    }
}
