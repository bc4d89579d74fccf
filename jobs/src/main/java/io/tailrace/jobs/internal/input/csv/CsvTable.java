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
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * CSV files, one split each. DuckDB reads every field as text, and the types come from statistics over all the rows. That
 * pass also proves that each file parses: one that DuckDB rejects is normalized first, or refused with its line number.
 */
public final class CsvTable implements InputTable {
    private static final Pattern SPARK_PART = Pattern.compile("part-\\d+-[^/]*[-.]c\\d{3}\\.[^/]+$");

    private final InputFiles input;
    private final WorkerContext context;
    private final CsvOptions options;
    private final Map<InputFile, CsvFile> files = new HashMap<>();
    private final List<String> stored;
    private final HivePartitionColumns partitionColumns;
    private final Map<Integer, CsvTypeOverride> givenTypes = new HashMap<>();

    public CsvTable(InputFiles input, WorkerContext context) {
        this.input = input;
        this.context = context;
        this.options = context.options().csv();
        input.files().forEach(file -> files.put(file, new CsvFile(file, context)));
        stored = csv(input.first()).names();
        input.files().forEach(this::positions);
        partitionColumns = new HivePartitionColumns(input, stored);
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
        return partitionColumns.after(stored);
    }

    @Override
    public TableScan scan(Worker worker, TableScan.Needs needs) throws Exception {
        context.progress().enter("checking the CSV");
        List<Integer> all = IntStream.range(0, names().size()).boxed().toList();
        List<Integer> typed =
                needs.keepText() ? needs.keys().stream().distinct().toList() : all;
        List<InputFile> share = input.share(context);
        List<CsvFile.Content> contents = worker
                .collectives()
                .allGather(
                        "csv-content",
                        CsvFile.Content[].class,
                        () -> share.stream().map(file -> csv(file).inspect()).toArray(CsvFile.Content[]::new))
                .stream()
                .flatMap(Arrays::stream)
                .toList();
        resolveEscapes(contents);
        Analysis analysis = analyzeAll(worker, share, typed);
        if (typed.size() < all.size()
                && options.decimalSeparator().isEmpty()
                && analysis.columns().values().stream().anyMatch(CsvTypeInference::needsNumberStyle)) {
            analysis = analyzeAll(worker, share, all);
        }
        List<Split> splits = new ArrayList<>();
        for (FileAnalysis found : analysis.files()) {
            InputFile file = input.files().get(splits.size());
            long textBytes = contents.get(splits.size()).textBytes();
            splits.add(new Split(file, 0, found.rows(), file.bytes(), textBytes, true));
            if (found.needsCopy()) {
                csv(file).requireCopy();
            }
        }
        Map<Integer, CsvTypeInference> types = types(typed, analysis.columns());
        List<Integer> given = typed.stream()
                .filter(column -> givenTypes.containsKey(column)
                        && !givenTypes.get(column).isText())
                .toList();
        if (!given.isEmpty()) {
            worker.collectives().runOnAll("types", () -> share.forEach(file -> checkFit(file, given, types)));
        }
        context.progress().enter("running");
        return new DuckDbScan(
                context, splits, split -> read(split.file()), columns(types, needs.keepText()), chosen -> {});
    }

    /**
     * A file that is valid in both escape styles is RFC 4180, as Tailrace's own output is, unless there is a sign of
     * Spark: the file's name, or another file that needs backslash escapes. With one sign it is refused, and with both it
     * is read as Spark's.
     */
    private void resolveEscapes(List<CsvFile.Content> contents) {
        boolean anyBackslash = contents.stream().anyMatch(content -> content.escapes() == EscapeStyle.BACKSLASH);
        Iterator<CsvFile.Content> next = contents.iterator();
        for (InputFile file : input.files()) {
            EscapeStyle escapes = next.next().escapes();
            boolean ambiguous = escapes == EscapeStyle.AMBIGUOUS;
            if (ambiguous
                    && anyBackslash
                            != SPARK_PART.matcher(file.path().toString()).find()) {
                throw JobException.refused(
                        file.path()
                                + " has backslashes in quoted fields, which may be escapes or text:"
                                + " give --escape '\\' if they are escapes, as Spark writes by default, or --escape '\"' if not.");
            }
            if (escapes == EscapeStyle.BACKSLASH || (ambiguous && anyBackslash)) {
                csv(file).useBackslashEscapes();
            }
        }
        if (options.escape().isEmpty() && anyBackslash) {
            context.note("Backslashes in quoted CSV fields were read as escapes; --escape can change that.");
        } else if (contents.stream().anyMatch(content -> content.escapes() == EscapeStyle.AMBIGUOUS)) {
            context.note("Backslashes in quoted CSV fields were kept as text; --escape can change that.");
        }
    }

    private Map<Integer, CsvTypeInference> types(List<Integer> typed, Map<Integer, CsvColumnStats> stats) {
        CsvTypeInference.NumberStyle style = CsvTypeInference.NumberStyle.of(
                stats.values(), files.values().stream().anyMatch(file -> file.delimiter() == ';'));
        List<String> names = names();
        Map<Integer, CsvTypeInference> types = new LinkedHashMap<>();
        for (int column : typed) {
            types.put(
                    column,
                    new CsvTypeInference(
                            names.get(column), stats.getOrDefault(column, CsvColumnStats.NONE), options, style));
        }
        return types;
    }

    /** A separate pass, so that every job refuses a field that does not fit before it has sent or printed a row. */
    private void checkFit(InputFile file, List<Integer> columns, Map<Integer, CsvTypeInference> types) {
        StringJoiner mismatches = new StringJoiner(", ", "SELECT ", " FROM (" + select(file) + ")");
        for (int column : columns) {
            String field = SqlText.positional(column);
            mismatches.add("min(" + field + ") FILTER ("
                    + requireNonNull(types.get(column)).mismatch(field, givenType(column)) + ")");
        }
        try (DuckDbSession session = context.duckDb().session()) {
            Iterator<String> fields =
                    session.texts(mismatches.toString()).get(0).iterator();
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

    /** What was found in some files: the statistics by column, and an entry for each file in order. */
    private record Analysis(Map<Integer, CsvColumnStats> columns, List<FileAnalysis> files) {}

    private record FileAnalysis(long rows, boolean needsCopy) {}

    /** A collective step, in which each worker analyzes its share. */
    private Analysis analyzeAll(Worker worker, List<InputFile> share, List<Integer> columns) throws Exception {
        Analysis total = new Analysis(new HashMap<>(), new ArrayList<>());
        for (Analysis part : worker.collectives().allGather("csv", Analysis.class, () -> analyze(share, columns))) {
            part.columns().forEach((column, stats) -> total.columns().merge(column, stats, CsvColumnStats::plus));
            total.files().addAll(part.files());
        }
        return total;
    }

    private Analysis analyze(List<InputFile> share, List<Integer> columns) {
        CsvStatsCollector collector = new CsvStatsCollector(columns, names().size(), options);
        List<FileAnalysis> found = new ArrayList<>();
        try (DuckDbSession session = context.duckDb().session()) {
            for (InputFile file : share) {
                CsvFile csv = csv(file);
                long rows;
                try {
                    rows = collector.add(session, select(file), file.path());
                    csv.checkRowCount(rows);
                } catch (JobException e) {
                    context.keepAlive();
                    if (csv.needsCopy()) {
                        throw e;
                    }
                    csv.requireCopy();
                    rows = collector.add(session, select(file), file.path());
                    csv.checkRowCount(rows);
                }
                found.add(new FileAnalysis(rows, csv.needsCopy()));
            }
        }
        return new Analysis(collector.stats(), found);
    }

    private String select(InputFile file) {
        DuckDbScan.Read read = read(file);
        return read.sql(List.of(read.path()));
    }

    private DuckDbScan.Read read(InputFile file) {
        List<String> values = new ArrayList<>(
                positions(file).stream().map(position -> "#" + (position + 1)).toList());
        values.addAll(partitionColumns.literals(file, true));
        return csv(file).read(SqlText.positionally(values));
    }

    @CanIgnoreReturnValue
    private List<Integer> positions(InputFile file) {
        return ColumnNames.align(stored, input.first(), csv(file).names(), file);
    }

    private CsvFile csv(InputFile file) {
        return requireNonNull(files.get(file));
    }
}
