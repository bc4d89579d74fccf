package io.tailrace.jobs.internal.input.arrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.arrow.IpcFile;
import io.tailrace.jobs.internal.arrow.IpcReader;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableColumns;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** A split's batches with some of the table's columns: loaded, converted, null where the file lacks them, or its folders'. */
final class IpcSplitReader extends ForwardingReader {
    private final IpcFile ipc;
    private final Split split;
    private final InputFile file;
    private final List<Column> columns;
    private final WorkerContext context;
    private final LongConsumer onClose;

    /** The vectors of the columns that have one value in all of the file, by their places. */
    private final Map<Integer, FieldVector> constants = new HashMap<>();

    private final List<Integer> convertedPositions = new ArrayList<>();
    private final @Nullable BatchQuery conversion;
    private BatchQuery.@Nullable Result converted;
    private @Nullable VectorSchemaRoot root;
    private long rows;

    /**
     * Where a column's values come from.
     *
     * @param field as the table has it
     * @param position its place in the file, or {@link TableColumns#MISSING}
     * @param conversion gives SQL for the table's value from the file's, if they differ in type
     * @param constant the text of its value, if it is not in the file
     */
    record Column(Field field, int position, @Nullable UnaryOperator<String> conversion, Optional<String> constant) {}

    /**
     * Takes ownership of the file.
     *
     * @param loaded the fields in which to load its batches
     * @param onClose is given the number of rows that were read
     */
    IpcSplitReader(
            IpcFile ipc,
            Split split,
            Schema loaded,
            List<Column> columns,
            WorkerContext context,
            LongConsumer onClose) {
        super(new IpcReader(ipc, loaded, context.allocator()), context.allocator());
        this.ipc = ipc;
        this.split = split;
        this.file = split.file();
        this.columns = columns;
        this.context = context;
        this.onClose = onClose;
        List<String> values = new ArrayList<>();
        for (int i = 0; i < columns.size(); i++) {
            Column column = columns.get(i);
            if (column.position == TableColumns.MISSING) {
                constants.put(i, column.field.createVector(allocator));
            } else if (column.conversion != null) {
                values.add(column.conversion.apply(SqlText.positional(values.size())));
                convertedPositions.add(column.position);
            }
        }
        List<Field> inputs =
                convertedPositions.stream().map(loaded.getFields()::get).toList();
        conversion = values.isEmpty()
                ? null
                : new BatchQuery(
                        RowSchema.rename(inputs, inputs.size(), SqlText::positional),
                        select -> "SELECT " + String.join(", ", values) + " FROM (" + select + ")",
                        context);
    }

    @Override
    public long bytesRead() {
        return Math.max(0, Math.min(split.bytes(), super.bytesRead() - split.offset()));
    }

    @Override
    public boolean loadNextBatch() throws IOException {
        context.keepAlive();
        root = null;
        closeConverted();
        while (loadStored()) {
            VectorSchemaRoot read = super.getVectorSchemaRoot();
            rows += read.getRowCount();
            if (conversion == null) {
                return true;
            }
            if (read.getRowCount() > 0) {
                converted = conversion.run(
                        convertedPositions.stream().map(read::getVector).toList(), this, 0, read.getRowCount());
                return true;
            }
        }
        return false;
    }

    private boolean loadStored() {
        try {
            if (super.loadNextBatch()) {
                return true;
            }
        } catch (OutOfMemoryException | JobException e) {
            throw e;
        } catch (IOException | RuntimeException e) {
            throw InputFile.unreadable(file, e);
        }
        if (ipc.lacksEndMarker()) {
            context.note(file + " has no end marker: if its writer did not finish, rows are missing from it.");
        }
        return false;
    }

    @Override
    public VectorSchemaRoot getVectorSchemaRoot() throws IOException {
        if (root == null) {
            VectorSchemaRoot read = super.getVectorSchemaRoot();
            List<FieldVector> vectors = new ArrayList<>();
            List<Field> fields = new ArrayList<>();
            int nextConverted = 0;
            for (Column column : columns) {
                FieldVector constant = constants.get(vectors.size());
                if (constant != null) {
                    fill(constant, column.constant, read.getRowCount());
                    vectors.add(constant);
                    fields.add(column.field);
                } else if (column.conversion != null) {
                    // Before the first batch there is only the schema.
                    vectors.add(
                            converted == null
                                    ? column.field.createVector(allocator)
                                    : converted.getVectorSchemaRoot().getVector(nextConverted++));
                    fields.add(column.field);
                } else {
                    vectors.add(read.getVector(column.position));
                    fields.add(read.getSchema().getFields().get(column.position));
                }
            }
            root = new VectorSchemaRoot(fields, vectors, read.getRowCount());
        }
        return root;
    }

    /** The buffers are new each time, because DuckDB may still hold the last ones. */
    private static void fill(FieldVector vector, Optional<String> value, int rows) {
        vector.allocateNew();
        if (value.isPresent() && vector instanceof BigIntVector numbers) {
            long number = Long.parseLong(value.get());
            IntStream.range(0, rows).forEach(row -> numbers.setSafe(row, number));
        } else if (value.isPresent() && vector instanceof DateDayVector dates) {
            int day = (int) LocalDate.parse(value.get()).toEpochDay();
            IntStream.range(0, rows).forEach(row -> dates.setSafe(row, day));
        } else if (value.isPresent()) {
            byte[] text = value.get().getBytes(UTF_8);
            IntStream.range(0, rows).forEach(row -> ((VarCharVector) vector).setSafe(row, text));
        }
        vector.setValueCount(rows);
    }

    private void closeConverted() throws IOException {
        BatchQuery.Result last = converted;
        converted = null;
        if (last != null) {
            last.close();
        }
    }

    @Override
    protected void release() {
        onClose.accept(rows);
        constants.values().forEach(FieldVector::close);
        try {
            closeConverted();
        } catch (IOException e) {
            throw JobErrors.explain(e);
        }
    }
}
