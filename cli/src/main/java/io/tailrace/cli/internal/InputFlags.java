package io.tailrace.cli.internal;

import io.tailrace.jobs.JobOptions;
import picocli.CommandLine.ArgGroup;

/** How every job reads its input. */
final class InputFlags {
    @ArgGroup(validate = false, heading = "%nCSV input (worked out from the files unless given):%n")
    private CsvFlags csv = new CsvFlags();

    void applyTo(JobOptions.Builder options) {
        options.csv(csv.options());
    }
}
