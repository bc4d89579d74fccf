package io.tailrace.cli.internal;

import io.tailrace.jobs.Job;
import io.tailrace.jobs.ShuffleJob;
import io.tailrace.spec.HashFunction;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code tailrace shuffle}. */
@Command(
        name = "shuffle",
        description = "Send rows with equal keys to the same file.",
        customSynopsis = "tailrace shuffle INPUT... [--by COL,...] [--partitions N] --out DIR [FLAG...]",
        footer = {
            "%nExample:",
            "  tailrace shuffle orders.csv --by customer_id --partitions 4 --workers 2 --out by-customer"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ShuffleCommand extends TableCommand {
    @Option(
            names = "--by",
            paramLabel = "COL,...",
            order = -4,
            description = "The key. Without one, the rows are spread evenly.")
    private List<String> keys = new ArrayList<>();

    @Option(
            names = "--partitions",
            paramLabel = "N",
            order = -3,
            description = "How many files to write. Optional with --partition-by, or with --max-file-size and no key.")
    private @Nullable Integer partitions;

    @Option(
            names = "--out",
            paramLabel = "DIR",
            order = -2,
            required = true,
            description = "Their folder or s3:// prefix, or - for standard output.")
    private String out;

    @Option(
            names = "--hash",
            paramLabel = "NAME",
            description = "Whose buckets the files are: tailrace (default), spark or iceberg.")
    private HashFunction hash = HashFunction.TAILRACE;

    @Override
    public Job job() {
        List<String> by = FlagValueParser.columns(keys);
        ShuffleJob job = partitions == null
                ? new ShuffleJob(inputs(), by, output(out))
                : new ShuffleJob(inputs(), by, partitions, output(out));
        job = columns().map(job::withColumns).orElse(job);
        job = where().map(job::withWhere).orElse(job);
        return job.withHash(hash);
    }
}
