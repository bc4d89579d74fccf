package io.tailrace.bench.input;

import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Schema;

/** Makes up the rows of a workload, the same ones on every run. */
interface RowWriter {
    Schema schema();

    void writeNext(VectorSchemaRoot batch, int row);
}
