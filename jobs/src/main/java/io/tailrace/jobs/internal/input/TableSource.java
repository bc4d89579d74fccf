package io.tailrace.jobs.internal.input;

import io.tailrace.jobs.CsvOptions;
import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.List;
import java.util.Optional;

/**
 * What a table is made from.
 *
 * @param columns the names that the user chose; none stands for all
 * @param filter which rows to keep
 * @param csv the options for this table
 * @param copies the worker's local copies
 */
public record TableSource(
        InputFiles input,
        List<String> columns,
        Optional<RowFilter> filter,
        CsvOptions csv,
        LocalCopies copies,
        WorkerContext context) {
    private static final int MIN_REMOTE_READERS = 4;

    public boolean unionByName() {
        return context.options().unionByName();
    }

    /** How many ranges of text to check at once. An object's reader mostly waits. */
    public int readerThreads() {
        return Math.max(context.resources().threads(), input.anyRemote() ? MIN_REMOTE_READERS : 1);
    }

    /** A text that is equal on workers that read the same files in the same way. */
    public String identity() {
        return input.identity()
                + (columns.isEmpty() ? "" : "; columns " + columns)
                + filter.map(rows -> "; where " + rows.condition()).orElse("")
                + (unionByName() ? "; union by name" : "")
                + (csv.toString().equals(context.options().csv().toString()) ? "" : "; " + csv);
    }
}
