package io.tailrace.jobs.internal.input.csv;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.CsvOptions;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.ColumnNames;
import io.tailrace.jobs.internal.input.DuckDbScan;
import io.tailrace.jobs.internal.input.HivePartitionColumns;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.InputFiles;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/**
 * CSV files, shared by file. DuckDB reads every field as text, and the types come from a survey of all the rows. The
 * survey also proves that each file parses: one that DuckDB turns down is tidied first, or refused by line.
 */
public final class CsvTable implements InputTable {
    private final InputFiles input;
    private final WorkerContext context;
    private final CsvOptions options;
    private final Map<InputFile, CsvFile> files = new HashMap<>();
    private final List<String> stored;
    private final HivePartitionColumns folders;
    private final Map<Integer, CsvTypeOverride> givenTypes = new HashMap<>();

    public CsvTable(InputFiles input, WorkerContext context) {
        this.input = input;
        this.context = context;
        this.options = context.options().csv();
        input.files().forEach(file -> files.put(file, new CsvFile(file.path(), context)));
        stored = csv(input.first()).names();
        input.files().forEach(this::places);
        folders = new HivePartitionColumns(input, stored);
        options.types().forEach((name, type) -> {
            // A job with several tables has one list of types for them all.
            if (names().stream().anyMatch(name::equalsIgnoreCase)) {
                givenTypes.put(column(name), CsvTypeOverride.of(name, type, context.duckDb()));
            }
        });
    }

    @Override
    public InputFiles input() {
        return input;
    }

    @Override
    public List<String> names() {
        return folders.after(stored);
    }

    @Override
    public TableScan scan(Worker worker, TableScan.Needs needs) throws Exception {
        context.progress().enter("checking the CSV");
        List<String> names = names();
        List<Integer> typed = needs.keepText()
                ? needs.keys().stream().distinct().toList()
                : IntStream.range(0, names.size()).boxed().toList();
        List<Split> share = Split.share(
                input.files().stream().map(file -> Split.of(file, 0)).toList(), context.rank(), context.workers());
        List<ShareReport> reports =
                worker.collectives().allGather("csv", ShareReport.class, () -> survey(share, typed));
        List<CsvColumnStats> evidence = new ArrayList<>(Collections.nCopies(typed.size(), CsvColumnStats.NONE));
        List<Split> splits = new ArrayList<>();
        for (ShareReport report : reports) {
            Iterator<CsvColumnStats> columns = report.columns().iterator();
            evidence.replaceAll(sum -> sum.plus(columns.next()));
            for (FileReport read : report.files()) {
                InputFile file = input.files().get(splits.size());
                splits.add(Split.of(file, read.rows()));
                if (read.untidy()) {
                    csv(file).markUntidy();
                }
            }
        }
        Map<Integer, CsvTypeInference> types = types(typed, evidence);
        List<Integer> given = typed.stream()
                .filter(column -> givenTypes.containsKey(column)
                        && !givenTypes.get(column).isText())
                .toList();
        if (!given.isEmpty()) {
            worker.collectives().runOnAll("types", () -> share.forEach(split -> checkFit(split.file(), given, types)));
        }
        context.progress().enter("running");
        return new DuckDbScan(context, splits, split -> read(split.file()), columns(types, needs.keepText()));
    }

    private Map<Integer, CsvTypeInference> types(List<Integer> typed, List<CsvColumnStats> evidence) {
        boolean semicolons = files.values().stream().anyMatch(file -> file.delimiter() == ';');
        Map<Integer, CsvTypeInference> types = new LinkedHashMap<>();
        for (int column : typed) {
            String name = names().get(column);
            types.put(
                    column,
                    new CsvTypeInference(name, input.first().path(), evidence.get(types.size()), options, semicolons));
        }
        return types;
    }

    /** A pass of its own, so that every job refuses a field that does not fit before it has sent or printed a row. */
    private void checkFit(InputFile file, List<Integer> columns, Map<Integer, CsvTypeInference> types) {
        StringJoiner misfits = new StringJoiner(", ", "SELECT ", " FROM (" + select(file) + ")");
        for (int column : columns) {
            String field = SqlText.positional(column);
            misfits.add("min(" + field + ") FILTER ("
                    + requireNonNull(types.get(column)).misfit(field, givenType(column)) + ")");
        }
        try (DuckDbSession session = context.duckDb().session()) {
            Iterator<String> fields = session.texts(misfits.toString()).get(0).iterator();
            for (int column : columns) {
                String field = fields.next().replaceAll("\\R", " ");
                if (!field.isEmpty()) {
                    throw JobException.refused("Column '" + names().get(column) + "' of " + file.path() + " holds '"
                            + field + "', which does not fit "
                            + givenType(column).name()
                            + ": change --types, or name a missing value with --null.");
                }
            }
        }
    }

    private CsvTypeOverride givenType(int column) {
        return requireNonNull(givenTypes.get(column));
    }

    private DuckDbScan.Columns columns(Map<Integer, CsvTypeInference> types, boolean keepText) {
        List<String> names = names();
        List<String> values = new ArrayList<>(
                IntStream.range(0, names.size()).mapToObj(SqlText::positional).toList());
        int[] keyFields = IntStream.range(0, names.size()).toArray();
        types.forEach((column, type) -> {
            String value = type.conversion(SqlText.positional(column), givenTypes.get(column), context::note);
            if (!keepText) {
                values.set(column, value);
            } else if (!value.equals(values.get(column))) {
                keyFields[column] = values.size();
                values.add(value);
            }
        });
        return new DuckDbScan.Columns(
                names, Collections.nCopies(names.size(), "VARCHAR"), values, column -> keyFields[column]);
    }

    /** What one worker found in its files: the statistics of each typed column, and a report on each file. */
    private record ShareReport(List<CsvColumnStats> columns, List<FileReport> files) {}

    private record FileReport(long rows, boolean untidy) {}

    private ShareReport survey(List<Split> share, List<Integer> typed) {
        CsvStatsCollector survey = new CsvStatsCollector(typed, names().size(), options);
        List<FileReport> perFile = new ArrayList<>();
        try (DuckDbSession session = context.duckDb().session()) {
            for (Split split : share) {
                CsvFile csv = csv(split.file());
                long rows;
                try {
                    rows = survey.add(session, select(split.file()));
                } catch (JobException e) {
                    context.duckDb().checkNotCancelled();
                    if (csv.isUntidy()) {
                        throw e;
                    }
                    csv.markUntidy();
                    rows = survey.add(session, select(split.file()));
                }
                perFile.add(new FileReport(rows, csv.isUntidy()));
            }
        }
        return new ShareReport(survey.evidence(), perFile);
    }

    private String select(InputFile file) {
        DuckDbScan.Read read = read(file);
        return read.sql(List.of(read.path()));
    }

    private DuckDbScan.Read read(InputFile file) {
        List<String> values = new ArrayList<>(
                places(file).stream().map(place -> "#" + (place + 1)).toList());
        for (int i = 0; i < folders.names().size(); i++) {
            values.add(folders.literal(file, i, HivePartitionColumns.Type.VARCHAR));
        }
        CsvFile.Arguments arguments = csv(file).arguments();
        return new DuckDbScan.Read(
                arguments.path(),
                "SELECT " + SqlText.positionally(values) + " FROM read_csv(",
                ", " + arguments.options() + ")");
    }

    @CanIgnoreReturnValue
    private List<Integer> places(InputFile file) {
        return ColumnNames.align(stored, input.first(), csv(file).names(), file);
    }

    private CsvFile csv(InputFile file) {
        return requireNonNull(files.get(file));
    }
}
