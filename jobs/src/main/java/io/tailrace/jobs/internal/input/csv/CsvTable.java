package io.tailrace.jobs.internal.input.csv;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.CsvOptions;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.ByteRanges;
import io.tailrace.jobs.internal.input.DuckDbScan;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.SplitReads;
import io.tailrace.jobs.internal.input.TableColumns;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.input.TableSource;
import io.tailrace.jobs.internal.input.TextReads;
import io.tailrace.jobs.internal.input.TypeOverride;
import io.tailrace.jobs.internal.input.fetch.ChunkedGather;
import io.tailrace.jobs.internal.input.fetch.Concurrently;
import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * CSV files, of which large plain ones have several splits. DuckDB reads every field as text, and the types come from statistics over all the rows. That
 * pass also proves that each file parses: one that DuckDB rejects is normalized first, or refused with its line number.
 */
public final class CsvTable implements InputTable {
    private final TableSource source;
    private final WorkerContext context;
    private final CsvOptions options;
    private final Map<InputFile, CsvFile> files = new HashMap<>();
    private final TableColumns columns;
    private final Map<Integer, TypeOverride> givenTypes;

    public CsvTable(TableSource source) {
        this.source = source;
        this.context = source.context();
        this.options = source.csv();
        Iterator<CsvFile> sniffed =
                input().readEach(file -> new CsvFile(file, options, context)).iterator();
        input().files().forEach(file -> files.put(file, sniffed.next()));
        // A column that the job leaves out may still show whether 1.500 is thousands.
        columns = new TableColumns(source, file -> csv(file).names(), true);
        givenTypes = TypeOverride.of(source, columns);
    }

    @Override
    public TableSource source() {
        return source;
    }

    @Override
    public TableColumns columns() {
        return columns;
    }

    @Override
    public TableScan scan(Worker worker, TableScan.Needs needs) throws Exception {
        context.progress().enter("checking the CSV");
        List<Integer> all = IntStream.range(0, columns.names().size()).boxed().toList();
        Stream<Integer> shownTyped =
                needs.keepText() ? needs.keys().stream().map(columns.chosen()::get) : columns.chosen().stream();
        List<Integer> typed = Stream.concat(shownTyped, columns.filtered().stream())
                .distinct()
                .toList();
        Analysis analysis = analyzeAll(worker, new CsvSplitFinder(source, this::csv).find(worker), typed);
        if (typed.size() < all.size()
                && options.decimalSeparator().isEmpty()
                && analysis.columns().values().stream().anyMatch(CsvTypeInference::needsNumberStyle)) {
            analysis = analyzeAll(worker, analysis.splits(), all);
        }
        List<Split> splits = ByteRanges.fitToDisk(analysis.splits(), needs, worker, source.copies());
        Reads reads = new Reads(splits);
        Map<Integer, CsvTypeInference> types = types(typed, analysis.columns());
        List<TypeOverride.Check> checks = new ArrayList<>();
        types.forEach((column, type) -> {
            TypeOverride given = givenTypes.get(column);
            if (given != null && !given.isText()) {
                checks.add(new TypeOverride.Check(
                        column, columns.names().get(column), given, type.mismatch(SqlText.positional(column), given)));
            }
        });
        if (!checks.isEmpty()) {
            worker.collectives()
                    .runOnAll("types", () -> TypeOverride.checkFit(checks, share(splits), reads, context.duckDb()));
        }
        context.progress().enter("running");
        return new DuckDbScan(context, splits, reads, project(types, needs));
    }

    private Map<Integer, CsvTypeInference> types(List<Integer> typed, Map<Integer, CsvColumnStats> stats) {
        CsvTypeInference.NumberStyle style = CsvTypeInference.NumberStyle.of(
                stats.values(), files.values().stream().anyMatch(file -> file.delimiter() == ';'));
        boolean mixed =
                files.values().stream().map(CsvFile::delimiter).distinct().count() > 1;
        List<String> names = columns.names();
        Map<Integer, CsvTypeInference> types = new LinkedHashMap<>();
        for (int column : typed) {
            types.put(
                    column,
                    new CsvTypeInference(
                            names.get(column), stats.getOrDefault(column, CsvColumnStats.NONE), options, style, mixed));
        }
        return types;
    }

    private DuckDbScan.Columns project(Map<Integer, CsvTypeInference> types, TableScan.Needs needs) {
        Map<Integer, String> values = new HashMap<>();
        types.forEach((column, type) ->
                values.put(column, type.conversion(SqlText.positional(column), givenTypes.get(column), context::note)));
        IntFunction<String> typed = column -> requireNonNull(values.get(column));
        // The filter sees a folder's column in the type by which folders were skipped.
        IntFunction<String> tested = column -> column < columns.stored().size() || givenTypes.containsKey(column)
                ? typed.apply(column)
                : "CAST(" + SqlText.positional(column) + " AS "
                        + columns.folders().type(column - columns.stored().size()) + ")";
        return columns.project(
                Collections.nCopies(columns.names().size(), "VARCHAR"),
                needs.keys(),
                needs.keepText() ? SqlText::positional : typed,
                typed,
                tested);
    }

    /** The statistics by column, and the splits with the rows that DuckDB read in each. */
    private record Analysis(Map<Integer, CsvColumnStats> columns, List<Split> splits) {}

    /** What was found in consecutive splits. */
    private record Run(Map<Integer, CsvColumnStats> columns, List<SplitAnalysis> splits) {}

    private record SplitAnalysis(long rows, boolean needsCopy) {}

    /** A collective step, in which each worker analyzes its share. A file of which DuckDB rejects a part is then read whole. */
    private Analysis analyzeAll(Worker worker, List<Split> splits, List<Integer> typed) throws Exception {
        // DuckDB reads one large local file on all its threads.
        boolean inPlace = splits.stream()
                .allMatch(split -> split.isAllOfFile() && !split.file().isRemote());
        List<Run> runs = ChunkedGather.concat(
                worker,
                "csv",
                Run.class,
                () -> Concurrently.mapRuns(
                        share(splits), inPlace ? 1 : context.resources().threads(), run -> analyze(run, typed)));
        Analysis total = new Analysis(new HashMap<>(), new ArrayList<>());
        for (Run run : runs) {
            run.columns().forEach((column, stats) -> total.columns().merge(column, stats, CsvColumnStats::plus));
            for (SplitAnalysis found : run.splits()) {
                Split split = splits.get(total.splits().size());
                total.splits()
                        .add(
                                split.isAllOfFile()
                                        ? new Split(
                                                split.file(),
                                                0,
                                                found.rows(),
                                                split.bytes(),
                                                split.uncompressedBytes(),
                                                true)
                                        : split);
                if (found.needsCopy()) {
                    csv(split.file()).requireCopy();
                }
            }
        }
        List<Split> rejoined = total.splits().stream()
                .map(split -> !split.isAllOfFile() && csv(split.file()).needsCopy() ? Split.of(split.file(), 0) : split)
                .distinct()
                .toList();
        return rejoined.equals(total.splits()) ? total : analyzeAll(worker, rejoined, typed);
    }

    private Run analyze(List<Split> splits, List<Integer> typed) {
        CsvStatsCollector collector =
                new CsvStatsCollector(typed, columns.names().size(), options);
        Reads reads = new Reads(splits);
        List<SplitAnalysis> found = new ArrayList<>();
        try (DuckDbSession session = context.duckDb().session()) {
            for (Split split : splits) {
                splits.stream().skip(found.size() + 1L).limit(2).forEach(reads::prefetch);
                CsvFile csv = csv(split.file());
                OptionalLong rows = collect(collector, session, reads, split);
                if (rows.isEmpty() && split.isAllOfFile()) {
                    csv.requireCopy();
                    rows = collect(collector, session, reads, split);
                }
                found.add(new SplitAnalysis(rows.orElse(0), rows.isEmpty() || csv.needsCopy()));
            }
        }
        return new Run(collector.stats(), found);
    }

    /** Returns the split's rows, or nothing if DuckDB rejects them and a normalized copy may do better. */
    private OptionalLong collect(CsvStatsCollector collector, DuckDbSession session, Reads reads, Split split) {
        CsvFile csv = csv(split.file());
        try (SplitReads.Read read = reads.open(split)) {
            try {
                long rows = collector.add(session, read.sql(), split.file(), csv.delimiter());
                csv.checkRowCount(split, rows);
                return OptionalLong.of(rows);
            } catch (JobException e) {
                context.keepAlive();
                if (csv.needsCopy()) {
                    throw e;
                }
                return OptionalLong.empty();
            }
        }
    }

    private List<Split> share(List<Split> splits) {
        return Split.share(splits, context.rank(), context.workers());
    }

    private final class Reads extends TextReads {
        Reads(List<Split> splits) {
            super(source, splits);
        }

        @Override
        protected Optional<LocalCopies.Request> copy(Split split) {
            CsvFile csv = csv(split.file());
            return csv.needsCopy() ? Optional.empty() : rawCopy(split, () -> csv.prefix(split));
        }

        @Override
        protected Read read(Split split, LocalCopies.@Nullable Lease copy) {
            CsvFile csv = csv(split.file());
            List<String> values = new ArrayList<>(columns.positions(csv.names()).stream()
                    .map(position ->
                            position == TableColumns.MISSING ? DuckDbScan.typedNull("VARCHAR") : "#" + (position + 1))
                    .toList());
            values.addAll(columns.folders().literals(split.file(), true));
            return csv.read(SqlText.positionally(values), split, copy);
        }
    }

    private CsvFile csv(InputFile file) {
        return requireNonNull(files.get(file));
    }
}
