package io.tailrace.jobs.internal.input.arrow;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.BatchReader;
import io.tailrace.jobs.internal.arrow.IpcFile;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbTypeSupport;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.ByteRanges;
import io.tailrace.jobs.internal.input.HivePartitionColumns;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.RowFilter;
import io.tailrace.jobs.internal.input.ScanFootprint;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableColumns;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.input.TableSource;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Arrow IPC files, of which large ones are split between batches, and streams. The table has the first file's metadata. */
public final class IpcTable implements InputTable, TableScan {
    /** Each split loads the file's dictionaries, and so is at least this many times their size. */
    private static final int DICTIONARY_FACTOR = 4;

    private final TableSource source;
    private final WorkerContext context;
    private final Map<InputFile, List<Field>> schemas = new HashMap<>();
    private final List<Split> splits = new ArrayList<>();
    private final TableColumns columns;
    private final IpcColumns stored;

    /** The fields of all the columns that are read. */
    private final List<Field> fields;

    private final RowSchema rowSchema;
    private final ScanFootprint footprint;

    @GuardedBy("this")
    private final Map<Split, Long> rowsRead = new HashMap<>();

    public IpcTable(TableSource source) {
        this.source = source;
        this.context = source.context();
        ByteRanges ranges = new ByteRanges(source);
        Map<Schema, Schema> distinct = new ConcurrentHashMap<>();
        List<Header> headers = input().readEach(file -> readHeader(file, ranges, distinct));
        for (int i = 0; i < headers.size(); i++) {
            schemas.put(input().files().get(i), headers.get(i).schema.getFields());
            splits.addAll(headers.get(i).splits);
        }
        columns = new TableColumns(source, file -> IpcColumns.namesOf(schemaOf(file)), false);
        stored = new IpcColumns(source, columns, this::schemaOf);
        fields = new ArrayList<>(stored.fields());
        HivePartitionColumns folders = columns.folders();
        for (int i = 0; i < folders.names().size(); i++) {
            fields.add(Field.nullable(
                    folders.names().get(i),
                    switch (folders.type(i)) {
                        case BIGINT -> new ArrowType.Int(Long.SIZE, true);
                        case DATE -> new ArrowType.Date(DateUnit.DAY);
                        case VARCHAR -> ArrowType.Utf8.INSTANCE;
                    }));
        }
        Schema schema = new Schema(
                columns.chosen().stream().map(fields::get).toList(),
                headers.get(0).schema.getCustomMetadata());
        rowSchema = new RowSchema(schema, names(), List.of());
        footprint = ScanFootprint.of(schema, splits)
                .withRowsOfAtLeast(
                        headers.stream().mapToLong(Header::rowBytes).max().orElse(0));
        // Unlike a select list, a WHERE clause refuses an aggregate or a window.
        source.filter()
                .ifPresent(filter ->
                        RowFilter.binding(onTested(select -> "FROM (" + select + ")" + filter.clause())::describe));
    }

    private record Header(Schema schema, long rowBytes, List<Split> splits) {}

    private Header readHeader(InputFile file, ByteRanges ranges, Map<Schema, Schema> distinct) {
        context.keepAlive();
        try (IpcFile ipc = new IpcFile(file.channel(), file.location(), file.format())) {
            IpcFile.BatchSize firstBatch = ipc.measureFirstBatch();
            long rangeBytes = Math.max(ranges.rangeBytes(file), DICTIONARY_FACTOR * ipc.dictionaryBytes());
            List<Long> starts = new ArrayList<>(List.of(0L));
            for (long offset : ipc.batchOffsets().skip(1).toArray()) {
                if (offset - starts.get(starts.size() - 1) >= rangeBytes && offset < file.bytes()) {
                    starts.add(offset);
                }
            }
            starts.add(file.bytes());
            List<Split> own = new ArrayList<>();
            for (int i = 1; i < starts.size(); i++) {
                long bytes = starts.get(i) - starts.get(i - 1);
                own.add(new Split(file, 0, 0, bytes, bytes, true, firstBatch.bytes(), starts.get(i - 1)));
            }
            return new Header(distinct.computeIfAbsent(ipc.schema(), schema -> schema), firstBatch.rowBytes(), own);
        } catch (JobException e) {
            throw e;
        } catch (IOException | RuntimeException e) {
            throw InputFile.unreadable(file, e);
        }
    }

    private List<Field> schemaOf(InputFile file) {
        return requireNonNull(schemas.get(file));
    }

    /** A condition that reads no column still needs rows, for which it is given the first. */
    private List<Integer> tested() {
        return columns.filtered().isEmpty() ? columns.chosen().subList(0, 1) : columns.filtered();
    }

    private BatchQuery onTested(UnaryOperator<String> query) {
        return new BatchQuery(tested().stream().map(fields::get).toList(), query, context);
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
    public TableScan scan(Worker worker, Needs needs) {
        return this;
    }

    @Override
    public RowSchema rowSchema() {
        return rowSchema;
    }

    @Override
    public int keyField(int column) {
        return column;
    }

    @Override
    public List<Split> splits() {
        return List.copyOf(splits);
    }

    @Override
    public boolean selectCopiesRows() {
        return true;
    }

    @Override
    public ScanFootprint footprint() {
        return footprint;
    }

    @Override
    public ArrowReader open(Split split) {
        if (source.filter().isEmpty()) {
            return open(split, columns.chosen());
        }
        String condition = source.filter().get().condition();
        BatchQuery test = onTested(
                select -> "SELECT CASE WHEN (" + condition + "\n) THEN true ELSE false END FROM (" + select + ")");
        ArrowReader rows = open(
                split,
                Stream.concat(columns.chosen().stream(), tested().stream()).toList());
        return new IpcRowFilter(rows, rowSchema.schema(), test, footprint.batchRows(), context.allocator());
    }

    private ArrowReader open(Split split, List<Integer> wanted) {
        InputFile file = split.file();
        IpcColumns.Layout layout = stored.layoutOf(schemaOf(file));
        List<IpcSplitReader.Column> sources = new ArrayList<>();
        for (int column : wanted) {
            int folder = column - stored.fields().size();
            sources.add(
                    folder >= 0
                            ? new IpcSplitReader.Column(
                                    fields.get(column),
                                    TableColumns.MISSING,
                                    null,
                                    columns.folders().value(file, folder))
                            : new IpcSplitReader.Column(
                                    fields.get(column),
                                    layout.position(column),
                                    stored.isConverted(column) ? value -> layout.conversion(column, value, file) : null,
                                    Optional.empty()));
        }
        try {
            IpcFile ipc = new IpcFile(file.channel(), file.location(), file.format());
            if (!split.isAllOfFile()) {
                long end = split.offset() + split.bytes();
                // A block outside the file belongs to the split at that end, which refuses it.
                ipc.keepBatches(offset ->
                        (offset >= split.offset() || split.offset() == 0) && (offset < end || end == file.bytes()));
            }
            return new IpcSplitReader(ipc, split, layout.loadedSchema(), sources, context, rows -> count(split, rows));
        } catch (IOException e) {
            throw InputFile.unreadable(file, e);
        }
    }

    @Override
    public synchronized long rowsIn(Split split) {
        return rowsRead.getOrDefault(split, 0L);
    }

    /** A split may be read more than once. */
    private synchronized void count(Split split, long rows) {
        long before = rowsRead.getOrDefault(split, 0L);
        context.addRowsRead(Math.max(0, rows - before));
        rowsRead.put(split, Math.max(before, rows));
    }

    /** DuckDB can scan a stream only once, so the rows are loaded into a table, which it spills when memory is short. */
    @Override
    public void release(String name) {
        try (DuckDbSession session = context.duckDb().session()) {
            session.execute("DROP TABLE " + SqlText.identifier(name));
        }
    }

    @Override
    public void createView(String name, List<Split> splits) throws IOException {
        Schema schema = rowSchema.schema();
        DuckDbTypeSupport.checkReadable(schema);
        String table = SqlText.identifier(name);
        try (DuckDbSession session = context.duckDb().session()) {
            session.execute("CREATE TABLE " + table + " AS " + session.register(open(splits().get(0)), rowSchema)
                    + " WHERE false");
        }
        for (Split split : splits) {
            try (ArrowReader rows = open(split);
                    DuckDbSession session = context.duckDb().session()) {
                ValidatingBatchCopier copies =
                        new ValidatingBatchCopier(rows, schema, footprint.batchRows(), context.allocator());
                ArrowReader valid = new BatchReader(schema, context.allocator(), copies::next);
                session.execute("INSERT INTO " + table + " " + session.register(valid, rowSchema));
            }
        }
    }
}
