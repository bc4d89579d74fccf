package io.tailrace.bench.peer;

import io.tailrace.bench.input.Workload;
import java.util.List;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.BaseVariableWidthVector;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/**
 * Splits batches with Arrow's own {@code copyFromSafe}, as fast as that goes: a column and an output at a time, from
 * call sites that see one kind of vector each, into vectors that are already large enough.
 */
final class CopyingPartitioner {
    private static final int SEND_ROWS = Integer.getInteger("flight.rows", 4096);

    private final List<FlightOutput> outputs;
    private final String key;
    private final int[] filled;
    private final int[] counts;
    private final int[][] rows;

    CopyingPartitioner(List<FlightOutput> outputs, String key) {
        this.outputs = outputs;
        this.key = key;
        filled = new int[outputs.size()];
        counts = new int[outputs.size()];
        rows = new int[outputs.size()][Workload.BATCH_ROWS];
        for (FlightOutput output : outputs) {
            output.root().getFieldVectors().forEach(vector -> vector.setInitialCapacity(SEND_ROWS));
            output.root().allocateNew();
        }
    }

    void write(VectorSchemaRoot batch) {
        assign(batch.getVector(key), batch.getRowCount());
        for (int output = 0; output < counts.length; output++) {
            if (filled[output] + counts[output] > SEND_ROWS) {
                send(output);
                outputs.get(output).root().allocateNew();
            }
        }
        for (int column = 0; column < batch.getFieldVectors().size(); column++) {
            for (int output = 0; output < counts.length; output++) {
                FieldVector target = outputs.get(output).root().getVector(column);
                copy(batch.getVector(column), rows[output], counts[output], target, filled[output]);
            }
        }
        for (int output = 0; output < counts.length; output++) {
            filled[output] += counts[output];
            counts[output] = 0;
        }
    }

    void finish() {
        for (int output = 0; output < counts.length; output++) {
            send(output);
            outputs.get(output).finish();
        }
    }

    private void assign(FieldVector keys, int count) {
        for (int row = 0; row < count; row++) {
            long value = keys instanceof BigIntVector longs ? longs.get(row) : keys.hashCode(row);
            int output = (int) ((((value * 0x9E3779B97F4A7C15L) >>> 32) * counts.length) >>> 32);
            rows[output][counts[output]++] = row;
        }
    }

    private static void copy(FieldVector source, int[] rows, int count, FieldVector target, int at) {
        if (target instanceof BaseFixedWidthVector fixed) {
            for (int index = 0; index < count; index++) {
                fixed.copyFromSafe(rows[index], at + index, source);
            }
        } else if (target instanceof BaseVariableWidthVector text) {
            for (int index = 0; index < count; index++) {
                text.copyFromSafe(rows[index], at + index, source);
            }
        } else {
            for (int index = 0; index < count; index++) {
                target.copyFromSafe(rows[index], at + index, source);
            }
        }
    }

    private void send(int output) {
        outputs.get(output).root().setRowCount(filled[output]);
        outputs.get(output).send();
        filled[output] = 0;
    }
}
