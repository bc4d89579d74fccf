package io.tailrace.jobs.internal.input;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.worker.Worker;
import java.util.List;

/** Files with the same columns. Opening one reads only the files' headers and footers, and needs no other worker. */
public interface InputTable {

    InputFiles input();

    /** The columns' names, as the first file has them, and then those of its {@code key=value} folders. */
    List<String> names();

    /** A collective step, which resolves the columns' types. */
    TableScan scan(Worker worker, TableScan.Needs needs) throws Exception;

    /** The schema in which to write this table's rows. It may have durations, zones and metadata that the scan's lacks. */
    default RowSchema forOutput(TableScan scan) {
        return scan.rowSchema();
    }

    default Format format() {
        return input().first().format();
    }

    /** The index of the column that the user names. */
    @CanIgnoreReturnValue
    default int column(String name) {
        return ColumnNames.find(names(), name, input().first().path());
    }

    /** A text that is equal on workers that see the same files. */
    default String identity() {
        return input().identity();
    }
}
