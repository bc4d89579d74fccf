package io.tailrace.cli.internal;

import io.tailrace.jobs.JobOptions;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Option;

/** How every job reads its input. */
final class InputFlags {
    @Option(names = "--union-by-name", description = "Inputs may differ: a missing column is null, and types widen.")
    private boolean unionByName;

    @ArgGroup(validate = false, heading = "%nCSV input (worked out from the files unless given):%n")
    private CsvFlags csv = new CsvFlags();

    void applyTo(JobOptions.Builder options) {
        options.unionByName(unionByName).csv(csv.options());
        csv.optionsByTable().forEach(options::csv);
    }
}
