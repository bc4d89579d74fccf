package io.tailrace.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.data.Batch;
import java.util.function.IntFunction;
import java.util.function.IntToLongFunction;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Small nullable vectors, which the caller owns. */
public final class Columns {
    private Columns() {}

    public static BigIntVector longs(BufferAllocator allocator, String name, int rows, IntToLongFunction value) {
        BigIntVector vector = new BigIntVector(name, allocator);
        vector.allocateNew(rows);
        for (int row = 0; row < rows; row++) {
            vector.set(row, value.applyAsLong(row));
        }
        vector.setValueCount(rows);
        return vector;
    }

    public static BigIntVector longs(BufferAllocator allocator, String name, long... values) {
        return longs(allocator, name, values.length, row -> values[row]);
    }

    public static VarCharVector strings(BufferAllocator allocator, String name, int rows, IntFunction<String> value) {
        return fill(new VarCharVector(name, allocator), rows, value);
    }

    public static VarCharVector strings(BufferAllocator allocator, String name, String... values) {
        return strings(allocator, name, values.length, row -> values[row]);
    }

    public static <V extends VariableWidthFieldVector> V fill(V vector, int rows, IntFunction<String> value) {
        vector.allocateNew();
        for (int row = 0; row < rows; row++) {
            String text = value.apply(row);
            if (text != null) {
                vector.setSafe(row, text.getBytes(UTF_8));
            }
        }
        vector.setValueCount(rows);
        return vector;
    }

    public static Batch batch(FieldVector... vectors) {
        return Batch.of(VectorSchemaRoot.of(vectors));
    }
}
