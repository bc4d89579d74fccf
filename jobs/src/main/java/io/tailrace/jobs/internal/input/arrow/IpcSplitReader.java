package io.tailrace.jobs.internal.input.arrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.arrow.IpcFile;
import io.tailrace.jobs.internal.arrow.IpcReader;
import io.tailrace.jobs.internal.input.HivePartitionColumns;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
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

/** One Arrow file's batches with the table's columns: in the first file's order, and then its partition columns. */
final class IpcSplitReader extends ForwardingReader {
    private final IpcFile ipc;
    private final InputFile file;
    private final List<Integer> positions;
    private final HivePartitionColumns partitionColumns;
    private final WorkerContext context;
    private final List<FieldVector> constants;
    private @Nullable VectorSchemaRoot root;

    /**
     * @param positions where each of the table's stored fields is in this file
     * @param fields the table's fields, which end with the partition columns
     */
    IpcSplitReader(
            IpcFile ipc,
            InputFile file,
            List<Integer> positions,
            HivePartitionColumns partitionColumns,
            List<Field> fields,
            WorkerContext context) {
        super(new IpcReader(ipc, inFileOrder(fields, positions), context.allocator()), context.allocator());
        this.ipc = ipc;
        this.file = file;
        this.positions = positions;
        this.partitionColumns = partitionColumns;
        this.context = context;
        constants = fields.stream()
                .skip(positions.size())
                .map(field -> field.createVector(allocator))
                .toList();
    }

    private static Schema inFileOrder(List<Field> stored, List<Integer> positions) {
        Field[] fields = new Field[positions.size()];
        for (int i = 0; i < fields.length; i++) {
            fields[positions.get(i)] = stored.get(i);
        }
        return new Schema(List.of(fields));
    }

    @Override
    public boolean loadNextBatch() {
        context.keepAlive();
        root = null;
        try {
            if (super.loadNextBatch()) {
                return true;
            }
        } catch (OutOfMemoryException e) {
            throw e;
        } catch (IOException | RuntimeException e) {
            throw InputFile.unreadable(file.path(), e);
        }
        if (ipc.lacksEndMarker()) {
            context.note(file.path() + " has no end marker: if its writer did not finish, rows are missing from it.");
        }
        return false;
    }

    @Override
    public VectorSchemaRoot getVectorSchemaRoot() throws IOException {
        if (root == null) {
            VectorSchemaRoot read = super.getVectorSchemaRoot();
            List<FieldVector> vectors =
                    new ArrayList<>(positions.stream().map(read::getVector).toList());
            List<Field> fields = new ArrayList<>(
                    positions.stream().map(read.getSchema().getFields()::get).toList());
            for (int i = 0; i < constants.size(); i++) {
                fill(constants.get(i), partitionColumns.value(file, i), read.getRowCount());
                vectors.add(constants.get(i));
                fields.add(constants.get(i).getField());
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

    @Override
    protected void release() {
        constants.forEach(FieldVector::close);
    }
}
