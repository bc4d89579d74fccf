package io.tailrace.jobs.internal.input.parquet;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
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
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Parquet files, shared by row group. */
public final class ParquetTable implements InputTable {
    private static final String NULL_TYPE = "\"NULL\"";
    private static final String ROW_NUMBER = "file_row_number";
    private static final String PLAIN = ", hive_partitioning = false";
    private static final int SPLITS_PER_WORKER = 64;

    private final InputFiles input;
    private final WorkerContext context;
    private final Map<InputFile, ParquetColumns> columns = new HashMap<>();
    private final Map<InputFile, Long> rowCounts = new HashMap<>();
    private final List<Split> splits = new ArrayList<>();
    private final List<String> stored;
    private final HivePartitionColumns folders;

    public ParquetTable(InputFiles input, WorkerContext context) {
        this.input = input;
        this.context = context;
        Map<InputFile, List<Split>> groups = new HashMap<>();
        for (InputFile file : input.files()) {
            context.duckDb().checkNotCancelled();
            groups.put(file, ParquetFooter.rowGroups(file));
        }
        readColumns(PLAIN);
        stored = columnsOf(input.first()).names();
        long mostBytes =
                input.files().stream().mapToLong(InputFile::bytes).sum() / SPLITS_PER_WORKER / context.workers();
        input.files().forEach(file -> split(file, requireNonNull(groups.get(file)), mostBytes));
        folders = new HivePartitionColumns(input, stored);
        var unused = storedTypes();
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
        String options = PLAIN;
        if (columns.values().stream().anyMatch(file -> !file.int96().isEmpty())) {
            options += ", int96_as = " + SqlText.literal(Int96UnitDetector.settle(worker, input, this::columnsOf));
            readColumns(options);
        }
        List<String> types = storedTypes();
        List<String> values =
                IntStream.range(0, types.size()).mapToObj(SqlText::positional).toList();
        String chosen = options;
        return new DuckDbScan(
                context,
                splits,
                split -> read(split, types, chosen),
                new DuckDbScan.Columns(names(), types, values, column -> column));
    }

    @Override
    public RowSchema forOutput(TableScan scan) {
        try (DuckDbSession session = context.duckDb().session()) {
            return ParquetArrowSchema.restore(scan.rowSchema(), input, session);
        }
    }

    private ParquetColumns columnsOf(InputFile file) {
        return requireNonNull(columns.get(file));
    }

    private List<Integer> places(InputFile file) {
        return ColumnNames.align(stored, input.first(), columnsOf(file).names(), file);
    }

    /** A column that is all null in one file, and so has no type there, takes the type that it has in the others. */
    private List<String> storedTypes() {
        List<String> types = new ArrayList<>(columnsOf(input.first()).types());
        List<InputFile> typedBy = new ArrayList<>(Collections.nCopies(types.size(), input.first()));
        for (InputFile file : input.files()) {
            List<Integer> places = places(file);
            for (int i = 0; i < places.size(); i++) {
                String type = columnsOf(file).types().get(places.get(i));
                if (types.get(i).equals(NULL_TYPE)) {
                    types.set(i, type);
                    typedBy.set(i, file);
                } else if (!type.equals(NULL_TYPE) && !type.equals(types.get(i))) {
                    throw ColumnNames.typesDiffer(stored.get(i), types.get(i), typedBy.get(i), type, file);
                }
            }
        }
        for (int i = 0; i < folders.names().size(); i++) {
            types.add(folders.type(i).name());
        }
        return types;
    }

    private DuckDbScan.Read read(Split split, List<String> types, String options) {
        List<String> values = new ArrayList<>();
        for (int place : places(split.file())) {
            boolean typeless = columnsOf(split.file()).types().get(place).equals(NULL_TYPE);
            values.add(typeless ? DuckDbScan.typedNull(types.get(values.size())) : "#" + (place + 1));
        }
        for (int i = 0; i < folders.names().size(); i++) {
            values.add(folders.literal(split.file(), i, folders.type(i)));
        }
        boolean asStored = values.equals(
                IntStream.rangeClosed(1, values.size()).mapToObj(n -> "#" + n).toList());
        // A bound that every row meets would still be tested on each.
        StringJoiner rows = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
        if (split.firstRow() > 0) {
            rows.add(ROW_NUMBER + " >= " + split.firstRow());
        }
        if (split.firstRow() + split.rows() < requireNonNull(rowCounts.get(split.file()))) {
            rows.add(ROW_NUMBER + " < " + (split.firstRow() + split.rows()));
        }
        return new DuckDbScan.Read(
                split.file().path(),
                "SELECT " + (asStored ? "*" : String.join(", ", values)) + " FROM read_parquet(",
                options + ")" + rows);
    }

    private void readColumns(String options) {
        try (DuckDbSession session = context.duckDb().session()) {
            Map<String, String> digests = input.files().size() == 1 ? Map.of() : schemaDigests(session);
            Map<String, ParquetColumns> known = new HashMap<>();
            for (InputFile file : input.files()) {
                String path = file.path().toAbsolutePath().toString();
                columns.put(
                        file,
                        known.computeIfAbsent(
                                digests.getOrDefault(path, path), unseen -> readColumns(session, file, options)));
            }
        }
    }

    private ParquetColumns readColumns(DuckDbSession session, InputFile file, String options) {
        try {
            return ParquetColumns.read(session, file, options);
        } catch (JobException e) {
            context.duckDb().checkNotCancelled();
            throw e.getCause() instanceof SQLException ? InputFile.unreadable(file.path(), e) : e;
        }
    }

    /** A text for each path, equal where the files' columns are. After a failure there are none, and each file is asked alone. */
    private Map<String, String> schemaDigests(DuckDbSession session) {
        List<Path> paths = input.files().stream()
                .map(file -> file.path().toAbsolutePath())
                .distinct()
                .toList();
        try {
            return session
                    .texts("SELECT file_name, md5(CAST(list((name, type, num_children, converted_type, precision,"
                            + " logical_type, duckdb_type) ORDER BY column_id) AS VARCHAR)) FROM parquet_schema("
                            + SqlText.files(paths) + ") GROUP BY file_name")
                    .stream()
                    .collect(Collectors.toMap(row -> row.get(0), row -> row.get(1)));
        } catch (JobException ofSomeFile) {
            return Map.of();
        }
    }

    private void split(InputFile file, List<Split> groups, long mostBytes) {
        long rows = groups.stream().mapToLong(Split::rows).sum();
        rowCounts.put(file, rows);
        List<Split> pieces = Split.joined(groups, mostBytes);
        // A stored column of that name hides the row numbers by which row groups are picked.
        boolean whole = pieces.size() == 1 || stored.stream().anyMatch(ROW_NUMBER::equalsIgnoreCase);
        splits.addAll(
                whole
                        ? List.of(new Split(
                                file,
                                0,
                                rows,
                                file.bytes(),
                                groups.stream()
                                        .mapToLong(Split::uncompressedBytes)
                                        .sum(),
                                true))
                        : pieces);
    }
}
