package io.tailrace.cli.internal;

import io.tailrace.jobs.Job;
import io.tailrace.jobs.ShuffleJob;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code tailrace shuffle}. */
@Command(
        name = "shuffle",
        description = "Send rows with equal keys to the same file.",
        customSynopsis = "tailrace shuffle INPUT... [--by COL,...] --partitions N --out DIR [FLAG...]",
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
            required = true,
            description = "How many files to write.")
    private int partitions;

    @Option(names = "--out", paramLabel = "DIR", order = -2, required = true, description = "The folder for them.")
    private Path folder;

    @Override
    public Job job() {
        ShuffleJob job = new ShuffleJob(inputs(), FlagValueParser.columns(keys), partitions, output(folder));
        job = columns().map(job::withColumns).orElse(job);
        job = where().map(job::withWhere).orElse(job);
        return job;
    }
}
