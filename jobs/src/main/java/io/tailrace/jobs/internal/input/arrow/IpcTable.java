package io.tailrace.jobs.internal.input.arrow;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.BatchReader;
import io.tailrace.jobs.internal.arrow.IpcFile;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbTypeSupport;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.ColumnNames;
import io.tailrace.jobs.internal.input.HivePartitionColumns;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.InputFiles;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.ScanFootprint;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;

/** Arrow IPC files and streams, with one split for each file. The table has the first file's schema and metadata. */
public final class IpcTable implements InputTable, TableScan {
    private final InputFiles input;
    private final WorkerContext context;
    private final Map<InputFile, List<Integer>> positions = new HashMap<>();
    private final List<Split> splits = new ArrayList<>();

    private final HivePartitionColumns folders;
    private final RowSchema rowSchema;
    private final ScanFootprint footprint;

    public IpcTable(InputFiles input, WorkerContext context) {
        this.input = input;
        this.context = context;
        Schema first = Header.read(input.first()).schema;
        List<String> names = namesOf(first);
        List<Field> fields = new ArrayList<>(first.getFields());
        long rowBytes = 0;
        for (InputFile file : input.files()) {
            context.keepAlive();
            Header header = Header.read(file);
            splits.add(new Split(file, 0, 0, file.bytes(), file.bytes(), true, header.firstBatch.bytes()));
            rowBytes = Math.max(rowBytes, header.firstBatch.rowBytes());
            Schema schema = header.schema;
            List<Integer> own = ColumnNames.align(names, input.first(), namesOf(schema), file);
            positions.put(file, own);
            Map<Long, Long> ids = new HashMap<>();
            for (int i = 0; i < own.size(); i++) {
                Field other = schema.getFields().get(own.get(i));
                if (!sameShape(fields.get(i), other, ids)) {
                    throw ColumnNames.typesDiffer(names.get(i), fields.get(i), input.first(), other, file);
                }
                fields.set(i, nullableIfEither(fields.get(i), other));
            }
        }
        folders = new HivePartitionColumns(input, names);

        for (int i = 0; i < folders.names().size(); i++) {
            fields.add(Field.nullable(
                    folders.names().get(i),
                    switch (folders.type(i)) {
                        case BIGINT -> new ArrowType.Int(Long.SIZE, true);
                        case DATE -> new ArrowType.Date(DateUnit.DAY);
                        case VARCHAR -> ArrowType.Utf8.INSTANCE;
                    }));
        }
        rowSchema = new RowSchema(new Schema(fields, first.getCustomMetadata()), folders.after(names), List.of());
        footprint = ScanFootprint.of(rowSchema.schema(), splits).withRowsOfAtLeast(rowBytes);
    }

    private record Header(Schema schema, IpcFile.BatchSize firstBatch) {
        static Header read(InputFile file) {
            try (IpcFile ipc = new IpcFile(file.path(), file.format())) {
                return new Header(ipc.schema(), ipc.measureFirstBatch());
            } catch (JobException e) {
                throw e;
            } catch (IOException | RuntimeException e) {
                throw InputFile.unreadable(file.path(), e);
            }
        }
    }

    private static List<String> namesOf(Schema schema) {
        return schema.getFields().stream()
                .map(field -> Objects.requireNonNullElse(field.getName(), ""))
                .toList();
    }

    /** @param ids pairs the dictionary ids of the two files, whose columns must share dictionaries in the same way */
    private static boolean sameShape(Field one, Field other, Map<Long, Long> ids) {
        DictionaryEncoding own = one.getDictionary();
        DictionaryEncoding theirs = other.getDictionary();
        if (!one.getType().equals(other.getType())
                || (own == null) != (theirs == null)
                || one.getChildren().size() != other.getChildren().size()) {
            return false;
        }
        if (own != null) {
            Long paired = ids.containsValue(theirs.getId())
                    ? ids.get(own.getId())
                    : ids.computeIfAbsent(own.getId(), id -> theirs.getId());
            if (!own.getIndexType().equals(theirs.getIndexType()) || paired == null || paired != theirs.getId()) {
                return false;
            }
        }
        return IntStream.range(0, one.getChildren().size()).allMatch(i -> {
            Field child = one.getChildren().get(i);
            Field otherChild = other.getChildren().get(i);
            return sameShape(child, otherChild, ids)
                    && (!(one.getType() instanceof ArrowType.Struct)
                            || Objects.equals(child.getName(), otherChild.getName()));
        });
    }

    private static Field nullableIfEither(Field one, Field other) {
        return new Field(
                one.getName(),
                new FieldType(
                        one.isNullable() || other.isNullable(), one.getType(), one.getDictionary(), one.getMetadata()),
                IntStream.range(0, one.getChildren().size())
                        .mapToObj(i -> nullableIfEither(
                                one.getChildren().get(i), other.getChildren().get(i)))
                        .toList());
    }

    @Override
    public InputFiles input() {
        return input;
    }

    @Override
    public List<String> names() {
        return rowSchema.names();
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
        InputFile file = split.file();
        try {
            IpcFile ipc = new IpcFile(file.path(), file.format());
            return new IpcSplitReader(
                    ipc,
                    file,
                    requireNonNull(positions.get(file)),
                    folders,
                    rowSchema.schema().getFields(),
                    context);
        } catch (IOException e) {
            throw InputFile.unreadable(file.path(), e);
        }
    }

    /** DuckDB can scan a stream only once, so the rows are loaded into a table, which it spills when memory is short. */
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
