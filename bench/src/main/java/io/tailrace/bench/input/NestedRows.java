package io.tailrace.bench.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.SplittableRandom;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;

/** Events of a million customers. A tenth of the values of each column but the first two are null. */
final class NestedRows implements RowWriter {
    private final SplittableRandom random = new SplittableRandom(2);

    @Override
    public Schema schema() {
        return new Schema(List.of(
                field("id", MinorType.BIGINT),
                field("customer", MinorType.VARCHAR),
                field("note", MinorType.VARCHAR),
                field("products", MinorType.LIST, field("$data$", MinorType.INT)),
                field("tags", MinorType.LIST, field("$data$", MinorType.VARCHAR)),
                field(
                        "place",
                        MinorType.STRUCT,
                        field("city", MinorType.VARCHAR),
                        field("distance", MinorType.FLOAT8))));
    }

    private static Field field(String name, MinorType type, Field... children) {
        return new Field(name, FieldType.nullable(type.getType()), List.of(children));
    }

    @Override
    public void writeNext(VectorSchemaRoot batch, int row) {
        ((BigIntVector) batch.getVector(0)).setSafe(row, random.nextLong());
        ((VarCharVector) batch.getVector(1)).setSafe(row, ("customer-" + random.nextInt(1_000_000)).getBytes(UTF_8));
        maybeWrite(batch.getVector(2), row, 40);
        for (int column = 3; column < 6; column++) {
            maybeWrite(batch.getVector(column), row, 12);
        }
    }

    private void maybeWrite(FieldVector vector, int row, int longestText) {
        if (random.nextInt(10) == 0) {
            return;
        }
        if (vector instanceof ListVector list) {
            int first = list.startNewValue(row);
            int length = random.nextInt(6);
            for (int element = first; element < first + length; element++) {
                maybeWrite(list.getDataVector(), element, longestText);
            }
            list.endValue(row, length);
        } else if (vector instanceof StructVector struct) {
            struct.setIndexDefined(row);
            struct.getChildrenFromFields().forEach(child -> maybeWrite(child, row, longestText));
        } else if (vector instanceof VarCharVector text) {
            byte[] letters = new byte[random.nextInt(3, longestText + 1)];
            for (int at = 0; at < letters.length; at++) {
                letters[at] = (byte) random.nextInt('a', 'z' + 1);
            }
            text.setSafe(row, letters);
        } else if (vector instanceof IntVector integers) {
            integers.setSafe(row, random.nextInt(100_000));
        } else {
            ((Float8Vector) vector).setSafe(row, random.nextDouble());
        }
    }
}
