package io.tailrace.jobs.internal.input;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.CsvOptions;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.Worker;
import io.tailrace.jobs.internal.Workspace;
import io.tailrace.jobs.internal.csv.ColumnType;
import io.tailrace.jobs.internal.csv.CsvFile;
import io.tailrace.jobs.internal.csv.Evidence;
import io.tailrace.jobs.internal.csv.GivenType;
import io.tailrace.jobs.internal.csv.Survey;
import io.tailrace.jobs.internal.duckdb.Session;
import io.tailrace.jobs.internal.duckdb.Sql;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * CSV files, shared by file. DuckDB reads every field as text, and the types come from a survey of all the rows. The
 * survey also proves that each file parses: one that DuckDB turns down is tidied first, or refused by line.
 */
final class CsvTable implements Table {
    private final InputFiles input;
    private final Workspace workspace;
    private final CsvOptions options;
    private final Map<InputFile, CsvFile> files = new HashMap<>();
    private final List<String> stored;
    private final FolderColumns folders;
    private final Map<Integer, GivenType> givenTypes = new HashMap<>();

    CsvTable(InputFiles input, Workspace workspace) {
        this.input = input;
        this.workspace = workspace;
        this.options = workspace.options().csv();
        input.files().forEach(file -> files.put(file, new CsvFile(file.path(), workspace)));
        stored = csv(input.first()).names();
        input.files().forEach(this::places);
        folders = new FolderColumns(input, stored);
        options.types().forEach((name, type) -> {
            // A job with several tables has one list of types for them all.
            if (names().stream().anyMatch(name::equalsIgnoreCase)) {
                givenTypes.put(column(name), GivenType.of(name, type, workspace.duckDb()));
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
    public Scan scan(Worker worker, Scan.Needs needs) throws Exception {
        workspace.progress().enter("checking the CSV");
        List<String> names = names();
        List<Integer> typed = needs.keepText()
                ? needs.keys().stream().distinct().toList()
                : IntStream.range(0, names.size()).boxed().toList();
        List<Split> share = Split.share(
                input.files().stream().map(file -> Split.of(file, 0)).toList(), workspace.rank(), workspace.workers());
        List<List<String>> reports = worker.agree("csv", () -> survey(share, typed));

        List<Evidence> evidence = new ArrayList<>(Collections.nCopies(typed.size(), Evidence.NONE));
        List<Split> splits = new ArrayList<>();
        for (List<String> report : reports) {
            Iterator<String> texts = report.iterator();
            evidence.replaceAll(sum -> sum.plus(Evidence.parse(texts.next())));
            while (texts.hasNext()) {
                InputFile file = input.files().get(splits.size());
                splits.add(Split.of(file, Long.parseLong(texts.next())));
                if (Boolean.parseBoolean(texts.next())) {
                    csv(file).markUntidy();
                }
            }
        }
        Map<Integer, ColumnType> types = types(typed, evidence);
        List<Integer> given = typed.stream()
                .filter(column -> givenTypes.containsKey(column)
                        && !givenTypes.get(column).isText())
                .toList();
        if (!given.isEmpty()) {
            worker.agree("types", () -> {
                share.forEach(split -> checkFit(split.file(), given, types));
                return List.of();
            });
        }
        workspace.progress().enter("running");
        return new SqlScan(workspace, splits, split -> read(split.file()), columns(types, needs.keepText()));
    }

    private Map<Integer, ColumnType> types(List<Integer> typed, List<Evidence> evidence) {
        boolean semicolons = files.values().stream().anyMatch(file -> file.delimiter() == ';');
        Map<Integer, ColumnType> types = new LinkedHashMap<>();
        for (int column : typed) {
            String name = names().get(column);
            types.put(
                    column,
                    new ColumnType(name, input.first().path(), evidence.get(types.size()), options, semicolons));
        }
        return types;
    }

    /** A pass of its own, so that every job refuses a field that does not fit before it has sent or printed a row. */
    private void checkFit(InputFile file, List<Integer> columns, Map<Integer, ColumnType> types) {
        StringJoiner misfits = new StringJoiner(", ", "SELECT ", " FROM (" + select(file) + ")");
        for (int column : columns) {
            String field = Sql.positional(column);
            misfits.add("min(" + field + ") FILTER ("
                    + requireNonNull(types.get(column)).misfit(field, givenType(column)) + ")");
        }
        try (Session session = workspace.duckDb().session()) {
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

    private GivenType givenType(int column) {
        return requireNonNull(givenTypes.get(column));
    }

    private SqlScan.Columns columns(Map<Integer, ColumnType> types, boolean keepText) {
        List<String> names = names();
        List<String> values = new ArrayList<>(
                IntStream.range(0, names.size()).mapToObj(Sql::positional).toList());
        int[] keyFields = IntStream.range(0, names.size()).toArray();
        types.forEach((column, type) -> {
            String value = type.conversion(Sql.positional(column), givenTypes.get(column), workspace::note);
            if (!keepText) {
                values.set(column, value);
            } else if (!value.equals(values.get(column))) {
                keyFields[column] = values.size();
                values.add(value);
            }
        });
        return new SqlScan.Columns(
                names, Collections.nCopies(names.size(), "VARCHAR"), values, column -> keyFields[column]);
    }

    /** Reports the evidence for each typed column, and then each file's rows and whether it had to be tidied. */
    private List<String> survey(List<Split> share, List<Integer> typed) {
        Survey survey = new Survey(typed, names().size(), options);
        List<String> perFile = new ArrayList<>();
        try (Session session = workspace.duckDb().session()) {
            for (Split split : share) {
                CsvFile csv = csv(split.file());
                long rows;
                try {
                    rows = survey.add(session, select(split.file()));
                } catch (JobException e) {
                    workspace.duckDb().checkNotCancelled();
                    if (csv.isUntidy()) {
                        throw e;
                    }
                    csv.markUntidy();
                    rows = survey.add(session, select(split.file()));
                }
                perFile.addAll(List.of(String.valueOf(rows), String.valueOf(csv.isUntidy())));
            }
        }
        return Stream.concat(survey.evidence().stream().map(Evidence::format), perFile.stream())
                .toList();
    }

    private String select(InputFile file) {
        SqlScan.Read read = read(file);
        return read.sql(List.of(read.path()));
    }

    private SqlScan.Read read(InputFile file) {
        List<String> values = new ArrayList<>(
                places(file).stream().map(place -> "#" + (place + 1)).toList());
        for (int i = 0; i < folders.names().size(); i++) {
            values.add(folders.literal(file, i, FolderColumns.Type.VARCHAR));
        }
        CsvFile.Arguments arguments = csv(file).arguments();
        return new SqlScan.Read(
                arguments.path(),
                "SELECT " + Sql.positionally(values) + " FROM read_csv(",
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
