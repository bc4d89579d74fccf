package io.tailrace.bench.input;

import java.util.List;
import java.util.SplittableRandom;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Three 64-bit columns. */
final class NarrowRows implements RowWriter {
    private final SplittableRandom random = new SplittableRandom(1);
    private final long runRows;
    private long written;
    private long key;

    private NarrowRows(long runRows) {
        this.runRows = runRows;
    }

    static NarrowRows random() {
        return new NarrowRows(0);
    }

    static NarrowRows sortedRuns(long runRows) {
        return new NarrowRows(runRows);
    }

    @Override
    public Schema schema() {
        return new Schema(List.of(
                Field.nullable("key", MinorType.BIGINT.getType()),
                Field.nullable("count", MinorType.BIGINT.getType()),
                Field.nullable("amount", MinorType.FLOAT8.getType())));
    }

    @Override
    public void writeNext(VectorSchemaRoot batch, int row) {
        if (runRows == 0) {
            key = random.nextLong();
        } else {
            key = (written % runRows == 0 ? 0 : key) + (long) (random.nextExponential() * 1e6);
        }
        ((BigIntVector) batch.getVector(0)).setSafe(row, key);
        ((BigIntVector) batch.getVector(1)).setSafe(row, written++);
        ((Float8Vector) batch.getVector(2)).setSafe(row, random.nextDouble());
    }
}
