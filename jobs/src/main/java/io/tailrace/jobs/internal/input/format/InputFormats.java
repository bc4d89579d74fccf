package io.tailrace.jobs.internal.input.format;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.input.InputFiles;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.arrow.IpcTable;
import io.tailrace.jobs.internal.input.csv.CsvTable;
import io.tailrace.jobs.internal.input.parquet.ParquetTable;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.List;

/** Opens inputs as a table, with the reader that their content calls for. */
public final class InputFormats {
    private InputFormats() {}

    public static InputTable open(List<String> inputs, WorkerContext context) {
        InputFiles files = InputFiles.find(inputs);
        files.register(context);
        if (files.first().format() != Format.CSV
                && !context.options().csv().types().isEmpty()) {
            context.note("--types is for CSV, so " + files.first().path() + " keeps its own types.");
        }
        return switch (files.first().format()) {
            case PARQUET -> new ParquetTable(files, context);
            case CSV -> new CsvTable(files, context);
            case ARROW, ARROWS -> new IpcTable(files, context);
        };
    }
}
