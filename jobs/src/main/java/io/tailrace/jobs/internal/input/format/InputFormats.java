package io.tailrace.jobs.internal.input.format;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.InputFiles;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.Selection;
import io.tailrace.jobs.internal.input.arrow.IpcTable;
import io.tailrace.jobs.internal.input.csv.CsvTable;
import io.tailrace.jobs.internal.input.parquet.ParquetTable;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Opens inputs as a table, with the reader that their content calls for. */
public final class InputFormats {
    private InputFormats() {}

    /** The tables of a SQL job, by their names in any letter case. */
    public static Map<String, InputTable> openAll(Map<String, List<String>> inputs, WorkerContext context) {
        Map<String, InputTable> tables = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        inputs.forEach((name, paths) -> tables.put(name, open(paths, context)));
        return tables;
    }

    public static InputTable open(List<String> inputs, WorkerContext context) {
        return open(inputs, Selection.ALL, context);
    }

    /** The one table of a job. */
    public static InputTable open(List<String> inputs, Selection selection, WorkerContext context) {
        if (!selection.equals(Selection.ALL)) {
            throw JobException.refused("Columns and rows cannot be chosen yet.");
        }
        InputFiles files = InputFiles.find(inputs);
        files.register(context);
        if (files.first().format() != Format.CSV
                && !context.options().csv().types().isEmpty()) {
            context.note("--types is for CSV, so " + files.first().path() + " keeps its own types.");
        }
        return switch (files.first().format()) {
            case PARQUET -> new ParquetTable(files, context);
            case ARROW, ARROWS -> new IpcTable(files, context);
            default -> new CsvTable(files, context);
        };
    }
}
