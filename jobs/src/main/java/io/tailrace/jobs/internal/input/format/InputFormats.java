package io.tailrace.jobs.internal.input.format;

import io.tailrace.jobs.CsvOptions;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.InputFiles;
import io.tailrace.jobs.internal.input.InputListing;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.RowFilter;
import io.tailrace.jobs.internal.input.Selection;
import io.tailrace.jobs.internal.input.TableSource;
import io.tailrace.jobs.internal.input.arrow.IpcTable;
import io.tailrace.jobs.internal.input.csv.CsvTable;
import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import io.tailrace.jobs.internal.input.json.JsonLinesTable;
import io.tailrace.jobs.internal.input.parquet.ParquetTable;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Opens inputs as a table, with the reader that their content calls for. */
public final class InputFormats {
    private InputFormats() {}

    /** The tables of a SQL job, by their names in any letter case. Every worker calls it, since it may be collective. */
    public static Map<String, InputTable> openAll(Map<String, List<String>> inputs, WorkerContext context) {
        Map<String, CsvOptions> csv = context.options().csvByTable();
        for (String name : csv.keySet()) {
            if (inputs.keySet().stream().noneMatch(name::equalsIgnoreCase)) {
                throw JobException.refused(
                        "--csv names the table '" + name + "', but the job's tables are " + inputs.keySet() + ".");
            }
        }
        LocalCopies copies = LocalCopies.of(context);
        Map<String, InputTable> tables = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        inputs.forEach((name, paths) -> tables.put(
                name,
                open(
                        paths,
                        Selection.ALL,
                        csv.getOrDefault(name, context.options().csv()),
                        copies,
                        context)));
        return tables;
    }

    /** Files that a SQL job's text names. Every worker calls it, since it may be collective. */
    public static InputTable open(List<String> inputs, WorkerContext context) {
        return open(inputs, Selection.ALL, context.options().csv(), LocalCopies.of(context), context);
    }

    /** The one table of a job. Every worker calls it, since it may be collective. */
    public static InputTable open(List<String> inputs, Selection selection, WorkerContext context) {
        if (!context.options().csvByTable().isEmpty()) {
            throw JobException.refused(
                    "--csv is for one of the tables of sql: give this job the CSV flags themselves.");
        }
        return open(inputs, selection, context.options().csv(), LocalCopies.of(context), context);
    }

    private static InputTable open(
            List<String> inputs, Selection selection, CsvOptions csv, LocalCopies copies, WorkerContext context) {
        InputListing listing = InputListing.of(inputs, context);
        Optional<RowFilter> filter = selection.where().map(condition -> new RowFilter(condition, context));
        // A folder says nothing about a column that is given another type, or that the files turn out to hold
        // themselves.
        Set<String> unusable = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        unusable.addAll(csv.types().keySet());
        while (true) {
            RowFilter.FolderMatch match = filter.map(rows -> rows.matchFolders(listing, key -> !unusable.contains(key)))
                    .orElse(RowFilter.FolderMatch.ALL);
            InputFiles files = InputFiles.examine(listing, match.files(), context);
            InputTable table = open(new TableSource(files, selection.columns(), filter, csv, copies, context));
            List<String> stored =
                    match.keys().stream().filter(table.columns()::stores).toList();
            if (stored.isEmpty() || files.skipped().isEmpty()) {
                files.register(context);
                return table;
            }
            unusable.addAll(stored);
        }
    }

    private static InputTable open(TableSource source) {
        InputFile first = source.input().first();
        if (first.format() != Format.CSV
                && first.format() != Format.JSONL
                && !source.csv().types().isEmpty()) {
            source.context().note("--types is for CSV and JSON Lines, so " + first + " keeps its own types.");
        }
        return switch (first.format()) {
            case PARQUET -> new ParquetTable(source);
            case CSV -> new CsvTable(source);
            case JSONL -> new JsonLinesTable(source);
            case ARROW, ARROWS -> new IpcTable(source);
        };
    }
}
