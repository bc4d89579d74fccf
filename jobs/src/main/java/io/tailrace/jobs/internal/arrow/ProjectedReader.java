package io.tailrace.jobs.internal.arrow;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Some columns of a reader that it owns, named {@code c0} onward, so that no two share a name. */
public final class ProjectedReader extends ForwardingReader {
    private final List<Integer> columns;
    private @Nullable VectorSchemaRoot renamed;

    public ProjectedReader(ArrowReader rows, List<Integer> columns, BufferAllocator allocator) {
        super(rows, allocator);
        this.columns = columns;
    }

    /** A view of those columns, which shares their vectors and keeps their names. */
    public static VectorSchemaRoot project(VectorSchemaRoot batch, List<Integer> columns) {
        List<FieldVector> vectors = columns.stream().map(batch::getVector).toList();
        return new VectorSchemaRoot(vectors.stream().map(FieldVector::getField).toList(), vectors, batch.getRowCount());
    }

    public static String nameOf(int column) {
        return "c" + column;
    }

    @Override
    public VectorSchemaRoot getVectorSchemaRoot() throws IOException {
        if (renamed == null) {
            List<Field> fields = new ArrayList<>();
            for (Field field :
                    project(super.getVectorSchemaRoot(), columns).getSchema().getFields()) {
                fields.add(new Field(nameOf(fields.size()), field.getFieldType(), field.getChildren()));
            }
            renamed = VectorSchemaRoot.create(new Schema(fields), allocator);
        }
        return renamed;
    }

    /** The renamed vectors share the buffers of the batch. */
    @Override
    public boolean loadNextBatch() throws IOException {
        getVectorSchemaRoot().clear();
        if (!super.loadNextBatch()) {
            return false;
        }
        try (ArrowRecordBatch batch =
                new VectorUnloader(project(super.getVectorSchemaRoot(), columns)).getRecordBatch()) {
            new VectorLoader(getVectorSchemaRoot()).load(batch);
        }
        return true;
    }

    @Override
    protected void release() {
        if (renamed != null) {
            renamed.close();
        }
    }

    /** The schema as in an IPC message, where a dictionary-encoded field has the type of its values. */
    public Schema messageSchema() throws IOException {
        return new Schema(decoded(getVectorSchemaRoot().getSchema().getFields()));
    }

    private List<Field> decoded(List<Field> fields) {
        List<Field> decoded = new ArrayList<>();
        for (Field field : fields) {
            DictionaryEncoding dictionary = field.getDictionary();
            Field values = dictionary == null
                    ? field
                    : lookup(dictionary.getId()).getVector().getField();
            decoded.add(new Field(
                    field.getName(),
                    new FieldType(field.isNullable(), values.getType(), dictionary, field.getMetadata()),
                    decoded(values.getChildren())));
        }
        return decoded;
    }
}
