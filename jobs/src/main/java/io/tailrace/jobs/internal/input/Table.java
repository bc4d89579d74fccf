package io.tailrace.jobs.internal.input;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.Layout;
import io.tailrace.jobs.internal.Worker;
import io.tailrace.jobs.internal.Workspace;
import java.util.List;

/** Files with the same columns. Opening one reads only the files' headers and footers, and needs no other worker. */
public interface Table {
    static Table open(List<String> inputs, Workspace workspace) {
        InputFiles files = InputFiles.find(inputs);
        if (files.first().format() != Format.CSV
                && !workspace.options().csv().types().isEmpty()) {
            workspace.note("--types is for CSV, so " + files.first().path() + " keeps its own types.");
        }
        return switch (files.first().format()) {
            case PARQUET -> new ParquetTable(files, workspace);
            case CSV -> new CsvTable(files, workspace);
            case ARROW, ARROWS -> new ArrowTable(files, workspace);
        };
    }

    InputFiles input();

    /** The columns' names, as the first file has them, and then those of its {@code key=value} folders. */
    List<String> names();

    /** A collective step, which settles the columns' types. */
    Scan scan(Worker worker, Scan.Needs needs) throws Exception;

    /** The layout in which to write rows of this table, which may say more of their types than they travel with. */
    default Layout forOutput(Scan scan) {
        return scan.layout();
    }

    default Format format() {
        return input().first().format();
    }

    /** The place of the column that the user names. */
    @CanIgnoreReturnValue
    default int column(String name) {
        return ColumnNames.find(names(), name, input().first().path());
    }

    /** The same on workers that see the same files. */
    default String identity() {
        return input().identity();
    }
}
