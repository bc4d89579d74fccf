package io.tailrace.jobs.internal.input;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.worker.Worker;
import java.util.List;

/** Files that are read as one table. Opening one reads only the files' headers and footers, unless they are JSON Lines. */
public interface InputTable {

    TableSource source();

    TableColumns columns();

    /** A collective step, which resolves the columns' types. */
    TableScan scan(Worker worker, TableScan.Needs needs) throws Exception;

    default InputFiles input() {
        return source().input();
    }

    /** The names of the chosen columns: by default those of the files, and then those of their {@code key=value} folders. */
    default List<String> names() {
        return columns().chosenNames();
    }

    /** The schema in which to write this table's rows. It may have durations, zones and metadata that the scan's lacks. */
    default RowSchema forOutput(TableScan scan) {
        return scan.rowSchema();
    }

    default Format format() {
        return input().first().format();
    }

    /** The index among {@link #names} of the column that the user names. */
    @CanIgnoreReturnValue
    default int column(String name) {
        return columns().findChosen(name);
    }

    /** A text that is equal on workers that see the same files. */
    default String identity() {
        return source().identity();
    }
}
