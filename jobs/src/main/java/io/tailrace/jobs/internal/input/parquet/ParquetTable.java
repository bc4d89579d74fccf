package io.tailrace.jobs.internal.input.parquet;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DeclaredSchema;
import io.tailrace.jobs.internal.duckdb.DeclaredSchema.Categories;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.duckdb.DuckDbTypeSupport;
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
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Parquet files, split by row group. */
public final class ParquetTable implements InputTable {
    private static final String ROW_NUMBER = "file_row_number";

    /** Parquet's minimums and maximums leave NaN out, which is DuckDB's greatest number. */
    private static final String READ_OPTIONS = ", hive_partitioning = false, can_have_nan = true";

    private static final int SPLITS_PER_WORKER = 64;

    private final InputFiles input;
    private final WorkerContext context;
    private final Map<InputFile, ParquetFile> files = new HashMap<>();

    private final Map<List<Object>, ParquetSchemaGroup> distinctGroups = new LinkedHashMap<>();
    private final KeyValueMetadata metadata = new KeyValueMetadata();
    private final SparkMetadata spark = new SparkMetadata();
    private final List<Split> splits = new ArrayList<>();
    private final List<String> storedNames;
    private final HivePartitionColumns partitionColumns;

    public ParquetTable(InputFiles input, WorkerContext context) {
        this.input = input;
        this.context = context;
        // GeoParquet's geometries stay the bytes that they are.
        context.duckDb().set("enable_geoparquet_conversion", false);
        long maxSplitBytes =
                input.files().stream().mapToLong(InputFile::bytes).sum() / SPLITS_PER_WORKER / context.workers();
        for (InputFile file : input.files()) {
            context.keepAlive();
            ParquetFooter footer = ParquetFooter.read(file);
            add(file, footer);
            addSplits(file, footer.rowGroups(), maxSplitBytes);
        }
        storedNames = groupOf(input.first()).columns().names();
        partitionColumns = new HivePartitionColumns(input, storedNames);
        if (!partitionColumns.names().isEmpty()) {
            metadata.dropSchemas();
        }
        var unused = columnTypes();
    }

    private void add(InputFile file, ParquetFooter footer) {
        List<ParquetNode> nodes = ParquetNode.columns(footer.schema(), file.path());
        List<ParquetNode> leaves = ParquetNode.leaves(nodes);
        Schema arrow = ParquetArrowSchema.decode(footer.metadata().get(ParquetArrowSchema.KEY));
        BitSet instants = ParquetColumns.int96Instants(leaves, footer.metadata(), arrow);
        ParquetSchemaGroup group = distinctGroups.computeIfAbsent(List.of(footer.schema(), instants), unseen -> {
            ParquetColumns columns = readColumns(file, nodes, instants, READ_OPTIONS);
            List<String> names =
                    (files.isEmpty() ? columns : groupOf(input.first()).columns()).names();
            return new ParquetSchemaGroup(
                    file, columns, ColumnNames.align(names, input.first(), columns.names(), file));
        });
        group.addArrowSchema(arrow);
        files.put(file, new ParquetFile(file, footer.rowGroups(), group, context));
        Map<String, String> entries = new LinkedHashMap<>(footer.metadata());
        arrow.getCustomMetadata().forEach(entries::putIfAbsent);
        spark.extract(entries, leaves);
        metadata.add(entries);
    }

    private ParquetColumns readColumns(InputFile file, List<ParquetNode> nodes, BitSet int96Instants, String options) {
        try (DuckDbSession session = context.duckDb().session()) {
            return ParquetColumns.read(session, file, nodes, int96Instants, options);
        } catch (JobException e) {
            context.keepAlive();
            boolean aboutFile = DuckDbErrors.of(e)
                    .filter(failure -> !failure.isResourceLimit())
                    .isPresent();
            throw aboutFile ? InputFile.unreadable(file.path(), e) : e;
        }
    }

    private void addSplits(InputFile file, List<Split> rowGroups, long maxSplitBytes) {
        // A stored column of that name hides the row numbers by which a range is selected.
        if (groupOf(file).columns().names().stream().anyMatch(ROW_NUMBER::equalsIgnoreCase)) {
            splits.add(Split.of(file, rowGroups));
        } else {
            splits.addAll(Split.joined(rowGroups, maxSplitBytes));
        }
    }

    @Override
    public InputFiles input() {
        return input;
    }

    @Override
    public List<String> names() {
        return partitionColumns.after(storedNames);
    }

    @Override
    public TableScan scan(Worker worker, TableScan.Needs needs) throws Exception {
        boolean hasInt96 = distinctGroups.values().stream()
                .anyMatch(group -> !group.columns().int96().isEmpty());
        String options = hasInt96 ? chooseInt96Unit(worker) : READ_OPTIONS;
        List<String> types = columnTypes();
        List<String> values =
                IntStream.range(0, types.size()).mapToObj(SqlText::positional).toList();
        DuckDbScan.Columns columns = new DuckDbScan.Columns(names(), types, values, column -> column);
        return new DuckDbScan(
                context,
                splits,
                split -> read(split, types, options),
                columns,
                chosen -> verifyForQueries(worker, chosen, needs.keys()));
    }

    /** A query needs more checks than a split that is only read, since DuckDB uses statistics to answer it. */
    private void verifyForQueries(Worker worker, List<Split> chosen, List<Integer> keys) {
        Queue<Runnable> checks = new ConcurrentLinkedQueue<>();
        for (Split split : chosen) {
            ParquetFile file = fileOf(split.file());
            BitSet leaves = file.group().leavesOf(keys);
            file.rowGroupsOf(split).forEach(group -> checks.add(() -> file.verify(group, leaves)));
        }
        int threads = Math.min(checks.size(), context.resources().threads());
        worker.tasks().runAll(Collections.nCopies(threads, () -> {
            for (Runnable check = checks.poll(); check != null; check = checks.poll()) {
                check.run();
            }
        }));
    }

    /** A collective step, which returns the options that read INT96 in that unit. */
    private String chooseInt96Unit(Worker worker) throws Exception {
        String unit = Int96UnitDetector.detect(
                worker, input.share(context).stream().map(this::fileOf).toList());
        String options = READ_OPTIONS + ", int96_as = " + SqlText.literal(unit);
        for (ParquetSchemaGroup group : distinctGroups.values()) {
            ParquetColumns columns = group.columns();
            group.setColumns(readColumns(group.first(), columns.nodes(), columns.int96Instants(), options));
        }
        return options;
    }

    @Override
    public RowSchema forOutput(TableScan scan) {
        RowSchema read = scan.rowSchema();
        List<String> notes = new ArrayList<>(metadata.notes());
        List<Field> labelled = new ArrayList<>(read.schema().getFields());
        List<Field> declared = new ArrayList<>(labelled);
        List<String> disputed = new ArrayList<>();
        for (int column = 0; column < storedNames.size(); column++) {
            Field field = labelled.get(column);
            String name = storedNames.get(column);
            int index = column;
            List<Field> declarations = distinctGroups.values().stream()
                    .flatMap(group -> group.declarations(index, field))
                    .toList();
            Field merged = declarations.stream()
                    .reduce((one, other) -> ParquetArrowSchema.merge(name, field, one, other))
                    .orElse(field);
            if (!declarations.stream().allMatch(merged::equals)) {
                disputed.add(name);
            }
            declared.set(column, merged);
            labelled.set(column, ParquetArrowSchema.label(field, merged));
        }
        if (!disputed.isEmpty()) {
            notes.add("The inputs differ in the exact type, field id or metadata of these columns, which keep only what"
                    + " is common: " + String.join(", ", disputed) + ".");
        }
        Map<String, String> entries = metadata.entries();
        spark.addTo(entries, notes);
        return new RowSchema(
                new Schema(labelled, entries),
                read.names(),
                read.sqlTypes(),
                new DeclaredSchema(declared, () -> readCategories(declared), notes));
    }

    private Map<Integer, Categories> readCategories(List<Field> declared) {
        Map<Integer, Categories> found = new HashMap<>();
        for (int column = 0; column < storedNames.size(); column++) {
            if (declared.get(column).getDictionary() != null && DuckDbTypeSupport.isText(declared.get(column))) {
                ParquetCategories categories = new ParquetCategories();
                for (InputFile file : input.files()) {
                    context.keepAlive();
                    int leaf = groupOf(file).firstLeaf(column);
                    try (FileChannel channel = FileChannel.open(file.path())) {
                        fileOf(file).chunks().forEach(chunks -> categories.add(channel, chunks.get(leaf)));
                    } catch (IOException e) {
                        throw InputFile.unreadable(file.path(), e);
                    }
                }
                int index = column;
                categories.result().ifPresent(values -> found.put(index, values));
            }
        }
        return found;
    }

    private ParquetSchemaGroup groupOf(InputFile file) {
        return fileOf(file).group();
    }

    private ParquetFile fileOf(InputFile file) {
        return requireNonNull(files.get(file));
    }

    /** A column that is all null in one file, and so has no type there, takes the type that it has in the others. */
    private List<String> columnTypes() {
        List<String> types = new ArrayList<>();
        for (int column = 0; column < storedNames.size(); column++) {
            DuckDbType common = DuckDbType.NULL;
            InputFile typedBy = input.first();
            for (ParquetSchemaGroup group : distinctGroups.values()) {
                DuckDbType type = group.values().get(column).type();
                if (common.equals(DuckDbType.NULL)) {
                    common = type;
                    typedBy = group.first();
                } else if (!type.equals(DuckDbType.NULL) && !type.equals(common)) {
                    throw ColumnNames.typesDiffer(storedNames.get(column), common, typedBy, type, group.first());
                }
            }
            types.add(common.toString());
        }
        for (int i = 0; i < partitionColumns.names().size(); i++) {
            types.add(partitionColumns.type(i).name());
        }
        return types;
    }

    /** Verifies the split's row groups first, since that decides which file DuckDB reads. */
    private DuckDbScan.Read read(Split split, List<String> types, String options) {
        List<String> values = new ArrayList<>();
        for (ParquetColumns.Value value : groupOf(split.file()).values()) {
            values.add(
                    value.type().equals(DuckDbType.NULL)
                            ? DuckDbScan.typedNull(types.get(values.size()))
                            : value.sql());
        }
        values.addAll(partitionColumns.literals(split.file(), false));
        boolean asStored = values.equals(
                IntStream.rangeClosed(1, values.size()).mapToObj(n -> "#" + n).toList());
        ParquetFile file = fileOf(split.file());
        file.rowGroupsOf(split).forEach(group -> file.verify(group, new BitSet()));
        // A bound that every row meets would still be tested on each.
        StringJoiner rows = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
        if (split.firstRow() > 0) {
            rows.add(ROW_NUMBER + " >= " + split.firstRow());
        }
        if (split.firstRow() + split.rows() < file.rows()) {
            rows.add(ROW_NUMBER + " < " + (split.firstRow() + split.rows()));
        }
        if (rows.length() > 0) {
            // This optimizer crashes on a top-N over a filter on row numbers.
            context.duckDb().alwaysDisableOptimizer("late_materialization");
        }
        return new DuckDbScan.Read(
                file.pathFor(split),
                "SELECT " + (asStored ? "*" : String.join(", ", values)) + " FROM read_parquet(",
                options + ")" + rows);
    }
}
