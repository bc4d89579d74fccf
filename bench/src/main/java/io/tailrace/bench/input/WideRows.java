package io.tailrace.bench.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.trino.tpch.LineItem;
import io.trino.tpch.LineItemColumn;
import io.trino.tpch.LineItemGenerator;
import java.util.Arrays;
import java.util.Iterator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** The first rows of TPC-H's lineitem at scale 1. */
final class WideRows implements RowWriter {
    private final LineItemColumn[] columns = LineItemColumn.values();
    private final Iterator<LineItem> items = new LineItemGenerator(1, 1, 1).iterator();

    @Override
    public Schema schema() {
        return new Schema(Arrays.stream(columns)
                .map(column ->
                        Field.nullable(column.getColumnName(), type(column).getType()))
                .toList());
    }

    private static MinorType type(LineItemColumn column) {
        return switch (column.getType().getBase()) {
            case IDENTIFIER -> MinorType.BIGINT;
            case INTEGER -> MinorType.INT;
            case DOUBLE -> MinorType.FLOAT8;
            case DATE -> MinorType.DATEDAY;
            case VARCHAR -> MinorType.VARCHAR;
        };
    }

    @Override
    public void writeNext(VectorSchemaRoot batch, int row) {
        LineItem item = items.next();
        for (int index = 0; index < columns.length; index++) {
            LineItemColumn column = columns[index];
            FieldVector vector = batch.getVector(index);
            switch (column.getType().getBase()) {
                case IDENTIFIER -> ((BigIntVector) vector).setSafe(row, column.getIdentifier(item));
                case INTEGER -> ((IntVector) vector).setSafe(row, column.getInteger(item));
                case DOUBLE -> ((Float8Vector) vector).setSafe(row, column.getDouble(item));
                case DATE -> ((DateDayVector) vector).setSafe(row, column.getDate(item));
                case VARCHAR ->
                    ((VarCharVector) vector).setSafe(row, column.getString(item).getBytes(UTF_8));
            }
        }
    }
}
