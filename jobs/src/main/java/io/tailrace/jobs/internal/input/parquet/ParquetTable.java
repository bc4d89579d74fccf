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
import io.tailrace.jobs.internal.input.DuckDbScan;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.InputFiles;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableColumns;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.input.TableSource;
import io.tailrace.jobs.internal.input.TypeWidening;
import io.tailrace.jobs.internal.input.fetch.ChunkedGather;
import io.tailrace.jobs.internal.input.fetch.Concurrently;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Parquet files, split by row group. */
public final class ParquetTable implements InputTable {
    /** Parquet's minimums and maximums leave NaN out, which is DuckDB's greatest number. */
    private static final String READ_OPTIONS = ", hive_partitioning = false, can_have_nan = true";

    private static final int SPLITS_PER_WORKER = 64;

    /** A split of an object is copied to the local disk, and a task is no smaller than a split. */
    private static final long MAX_REMOTE_SPLIT_BYTES = 16 << 20;

    /** Footers are read this many at a time, and only what differs between them is kept. */
    private static final int FOOTERS_AT_ONCE = 256;

    private final TableSource source;
    private final InputFiles input;
    private final WorkerContext context;
    private final Map<InputFile, ParquetFile> files = new HashMap<>();

    private final Map<List<Object>, ParquetSchemaGroup> distinctGroups = new LinkedHashMap<>();
    private final KeyValueMetadata metadata = new KeyValueMetadata();
    private final SparkMetadata spark = new SparkMetadata();
    private final TableColumns columns;

    public ParquetTable(TableSource source) {
        this.source = source;
        this.input = source.input();
        this.context = source.context();
        // GeoParquet's geometries stay the bytes that they are.
        context.duckDb().set("enable_geoparquet_conversion", false);
        int threads = input.anyRemote() ? Concurrently.REQUESTS : 1;
        int step = input.anyRemote() ? FOOTERS_AT_ONCE : 1;
        for (int from = 0; from < input.files().size(); from += step) {
            context.keepAlive();
            List<InputFile> some =
                    input.files().subList(from, Math.min(input.files().size(), from + step));
            Iterator<ParquetFooter> footers =
                    Concurrently.map(some, threads, ParquetFooter::read).iterator();
            some.forEach(file -> add(file, footers.next()));
        }
        Map<ParquetSchemaGroup, List<String>> names = new HashMap<>();
        columns = new TableColumns(
                source, file -> names.computeIfAbsent(groupOf(file), ParquetSchemaGroup::names), false);
        distinctGroups.values().forEach(group -> group.choose(columns.positions(group.names())));
        readTypes(READ_OPTIONS);
        if (!columns.isAsStored()) {
            metadata.dropSchemas();
            metadata.keepOnly(names());
        }
        var unused = storedTypes();
    }

    private void add(InputFile file, ParquetFooter footer) {
        List<ParquetNode> nodes = ParquetNode.columns(footer.schema(), file);
        List<ParquetNode> leaves = ParquetNode.leaves(nodes);
        Schema arrow = ParquetArrowSchema.decode(footer.metadata().get(ParquetArrowSchema.KEY));
        BitSet instants = ParquetColumns.int96Instants(leaves, footer.metadata(), arrow);
        ParquetSchemaGroup group = distinctGroups.computeIfAbsent(
                List.of(footer.schema(), instants), unseen -> new ParquetSchemaGroup(file, nodes, instants));
        group.addArrowSchema(arrow);
        files.put(file, new ParquetFile(file, footer.rowGroups(), group, context));
        Map<String, String> entries = new LinkedHashMap<>(footer.metadata());
        arrow.getCustomMetadata().forEach(entries::putIfAbsent);
        spark.extract(entries, leaves);
        metadata.add(entries);
    }

    private void readTypes(String options) {
        Map<List<Object>, Integer> shapes = new HashMap<>();
        for (ParquetSchemaGroup group : distinctGroups.values()) {
            ParquetColumns read = readColumns(group, options);
            group.setColumns(
                    read, shapes.computeIfAbsent(List.of(group.names(), read.readTypes()), unseen -> shapes.size()));
        }
    }

    private ParquetColumns readColumns(ParquetSchemaGroup group, String options) {
        InputFile file = group.first();
        Path local = file.isRemote()
                ? source.copies()
                        .keep(fileOf(file).mirror(new BitSet(), new BitSet(), 1))
                        .path()
                : file.path();
        try (DuckDbSession session = context.duckDb().session()) {
            return ParquetColumns.read(session, file, local, group.nodes(), group.int96Instants(), options);
        } catch (JobException e) {
            context.keepAlive();
            boolean aboutFile = DuckDbErrors.of(e)
                    .filter(failure -> !failure.isResourceLimit())
                    .isPresent();
            throw aboutFile ? InputFile.unreadable(file, e) : e;
        }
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
        boolean hasInt96 = distinctGroups.values().stream().anyMatch(group -> group.int96().length > 0);
        String options = hasInt96 ? chooseInt96Unit(worker) : READ_OPTIONS;
        List<DuckDbType> stored = storedTypes();
        List<String> types =
                new ArrayList<>(stored.stream().map(DuckDbType::toString).toList());
        for (int i = 0; i < columns.folders().names().size(); i++) {
            types.add(columns.folders().type(i).name());
        }
        List<Integer> queried = Stream.concat(
                        needs.keys().stream().map(columns.chosen()::get), columns.filtered().stream())
                .toList();
        List<Split> rowGroups = input.files().stream()
                .flatMap(file -> fileOf(file).rowGroups().stream())
                .toList();
        ParquetReads reads = new ParquetReads(this, this::fileOf, rowGroups, stored, options, queried, worker);
        DuckDbScan.Columns projected =
                columns.project(types, needs.keys(), SqlText::positional, SqlText::positional, SqlText::positional);
        if (source.filter().isPresent()) {
            rowGroups = prune(worker, rowGroups, reads, new DuckDbScan(context, List.of(), reads, projected));
        }
        return new DuckDbScan(context, splitsOf(rowGroups), reads, projected);
    }

    /** A collective step, in which each worker tests its share of the row groups against the filter. */
    private List<Split> prune(Worker worker, List<Split> rowGroups, ParquetReads reads, DuckDbScan scan)
            throws Exception {
        var unused = scan.rowSchema();
        Iterator<Boolean> matches = ChunkedGather.concat(worker, "row-groups", Boolean.class, () -> {
                    List<Boolean> own = new ArrayList<>();
                    long first = (long) rowGroups.size() * context.rank() / context.workers();
                    long end = (long) rowGroups.size() * (context.rank() + 1) / context.workers();
                    long before = 0;
                    for (InputFile file : input.files()) {
                        int count = fileOf(file).rowGroups().size();
                        int from = (int) Math.max(0, Math.min(count, first - before));
                        int to = (int) Math.max(0, Math.min(count, end - before));
                        before += count;
                        if (from < to) {
                            BitSet tested = new BitSet();
                            tested.set(from, to);
                            BitSet matching = ParquetPlans.mayMatch(
                                    file,
                                    tested,
                                    null,
                                    path -> scan.select(List.of(reads.of(fileOf(file), path))),
                                    source);
                            IntStream.range(from, to).forEach(group -> own.add(matching.get(group)));
                        }
                    }
                    return own;
                })
                .iterator();
        List<Split> kept = new ArrayList<>();
        for (Split group : rowGroups) {
            if (matches.next()) {
                kept.add(group);
            }
        }
        if (kept.size() < rowGroups.size()) {
            context.note("--where skipped " + (rowGroups.size() - kept.size()) + " of " + rowGroups.size()
                    + " row groups by their statistics.");
        }
        return kept;
    }

    private List<Split> splitsOf(List<Split> rowGroups) {
        long fairBytes = rowGroups.stream().mapToLong(Split::bytes).sum() / SPLITS_PER_WORKER / context.sharers();
        List<Split> splits = new ArrayList<>();
        rowGroups.stream()
                .collect(Collectors.groupingBy(Split::file, LinkedHashMap::new, Collectors.toList()))
                .forEach((file, groups) -> {
                    // A stored column of that name hides the row numbers by which a range is selected.
                    if (groupOf(file).names().stream().anyMatch(ParquetReads.ROW_NUMBER::equalsIgnoreCase)) {
                        splits.add(Split.of(file, fileOf(file).rowGroups()));
                    } else {
                        splits.addAll(Split.joined(
                                groups,
                                file.isRemote() || context.runsTasks()
                                        ? Math.min(fairBytes, MAX_REMOTE_SPLIT_BYTES)
                                        : fairBytes));
                    }
                });
        return splits;
    }

    /** A collective step, which returns the options that read INT96 in that unit. */
    private String chooseInt96Unit(Worker worker) throws Exception {
        String unit = Int96UnitDetector.detect(
                worker, input.share(context).stream().map(this::fileOf).toList(), source.copies());
        String options = READ_OPTIONS + ", int96_as = " + SqlText.literal(unit);
        readTypes(options);
        return options;
    }

    @Override
    public RowSchema forOutput(TableScan scan) {
        RowSchema read = scan.rowSchema();
        List<String> notes = new ArrayList<>(metadata.notes());
        List<Field> labelled = new ArrayList<>(read.schema().getFields());
        List<Field> declared = new ArrayList<>(labelled);
        List<String> disputed = new ArrayList<>();
        for (int column = 0; column < columns.chosen().size(); column++) {
            Field field = labelled.get(column);
            int index = columns.chosen().get(column);
            if (index >= columns.stored().size()) {
                continue;
            }
            String name = columns.names().get(index);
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
        for (int column = 0; column < columns.chosen().size(); column++) {
            if (declared.get(column).getDictionary() != null && DuckDbTypeSupport.isText(declared.get(column))) {
                ParquetCategories categories = new ParquetCategories();
                int stored = columns.chosen().get(column);
                for (InputFile file : input.files().stream()
                        .filter(file -> groupOf(file).has(stored))
                        .toList()) {
                    context.keepAlive();
                    int leaf = groupOf(file).firstLeaf(stored);
                    try (FileChannel channel = file.channel()) {
                        fileOf(file).chunks().forEach(chunks -> categories.add(channel, chunks.get(leaf)));
                    } catch (IOException e) {
                        throw InputFile.unreadable(file, e);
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

    private List<DuckDbType> storedTypes() {
        List<DuckDbType> types = new ArrayList<>();
        for (String name : columns.stored()) {
            Map<InputFile, DuckDbType> byFile = new LinkedHashMap<>();
            distinctGroups
                    .values()
                    .forEach(group -> byFile.put(
                            group.first(), group.values().get(types.size()).type()));
            types.add(TypeWidening.common(name, byFile, source.unionByName()));
        }
        return types;
    }
}
