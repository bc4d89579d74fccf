package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** See {@link Pipeline.Builder#project}. The vectors that are kept, and the dictionaries, move to a new batch. */
final class ProjectOperator extends TransformOperator {
    private final int[] places;
    private final boolean[] kept;

    ProjectOperator(int[] places, int inputColumns) {
        this.places = places;
        kept = new boolean[inputColumns];
        for (int place : places) {
            kept[place] = true;
        }
    }

    @Override
    Batch apply(Batch batch) {
        VectorSchemaRoot root = batch.root();
        List<FieldVector> all = root.getFieldVectors();
        if (all.size() != kept.length) {
            throw new IllegalArgumentException("A projection got a batch of " + all.size()
                    + " columns, where its pipeline declares " + kept.length + ".");
        }
        List<Field> fields = new ArrayList<>(places.length);
        List<FieldVector> vectors = new ArrayList<>(places.length);
        for (int place : places) {
            fields.add(root.getSchema().getFields().get(place));
            vectors.add(all.get(place));
        }
        return Batch.of(new VectorSchemaRoot(new Schema(fields), vectors, batch.rowCount()), batch.dictionaries());
    }

    @Override
    void release(Batch input) {
        for (int place = 0; place < kept.length; place++) {
            if (!kept[place]) {
                input.root().getVector(place).close();
            }
        }
    }
}
