package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import io.tailrace.internal.gather.RowCopier;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Copies rows of one operator's input. Dictionary types that the schema lacks come from the first batch. */
final class SelectedRowCopier {
    private final Schema schema;
    private final BufferAllocator allocator;
    private @Nullable RowCopier copier;

    SelectedRowCopier(Schema schema, BufferAllocator allocator) {
        this.schema = schema;
        this.allocator = allocator;
    }

    /** The first {@code count} of the rows listed, or of all rows; the batch itself or null where that is all or none. */
    @Nullable
    Batch keep(Batch batch, int @Nullable [] rows, int count) {
        if (count == 0 || count == batch.rowCount()) {
            return count == 0 ? null : batch;
        }
        if (copier == null) {
            // Prefer the schema where it has the types: a sparse union's vector forgets its type ids.
            copier = new RowCopier(
                    schema, SchemaChecks.hidesValueTypes(schema.getFields()) ? batch.dictionaries() : null);
        }
        return copier.copy(batch.root(), batch.dictionaries(), rows, 0, count, allocator);
    }
}
