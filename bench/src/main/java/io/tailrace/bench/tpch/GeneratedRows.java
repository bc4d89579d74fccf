package io.tailrace.bench.tpch;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** The rows of one TPC-H table, generated as they are read. */
final class GeneratedRows<E extends TpchEntity> extends ArrowReader {
    private static final int BATCH_ROWS = 2048;

    private final List<TpchColumn<E>> columns;
    private final Iterator<E> rows;

    GeneratedRows(BufferAllocator allocator, TpchTable<E> table, double scale) {
        super(allocator);
        columns = table.getColumns();
        rows = table.createGenerator(scale, 1, 1).iterator();
    }

    @Override
    protected Schema readSchema() {
        return new Schema(columns.stream()
                .map(column -> Field.nullable(column.getColumnName(), type(column)))
                .toList());
    }

    private static ArrowType type(TpchColumn<?> column) {
        return switch (column.getType().getBase()) {
            case IDENTIFIER -> MinorType.BIGINT.getType();
            case INTEGER -> MinorType.INT.getType();
            case DATE -> MinorType.DATEDAY.getType();
            case DOUBLE -> new ArrowType.Decimal(15, 2, 128);
            case VARCHAR -> MinorType.VARCHAR.getType();
        };
    }

    @Override
    public boolean loadNextBatch() throws IOException {
        VectorSchemaRoot batch = getVectorSchemaRoot();
        // DuckDB may still be reading the last batch's buffers.
        batch.allocateNew();
        int count = 0;
        for (; count < BATCH_ROWS && rows.hasNext(); count++) {
            E row = rows.next();
            for (int i = 0; i < columns.size(); i++) {
                set(batch.getVector(i), count, columns.get(i), row);
            }
        }
        batch.setRowCount(count);
        return count > 0;
    }

    private void set(FieldVector vector, int index, TpchColumn<E> column, E row) {
        switch (column.getType().getBase()) {
            case IDENTIFIER -> ((BigIntVector) vector).setSafe(index, column.getIdentifier(row));
            case INTEGER -> ((IntVector) vector).setSafe(index, column.getInteger(row));
            case DATE -> ((DateDayVector) vector).setSafe(index, column.getDate(row));
            case DOUBLE -> ((DecimalVector) vector).setSafe(index, Math.round(column.getDouble(row) * 100));
            case VARCHAR ->
                ((VarCharVector) vector).setSafe(index, column.getString(row).getBytes(UTF_8));
        }
    }

    @Override
    public long bytesRead() {
        return 0;
    }

    @Override
    protected void closeReadSource() {}
}
