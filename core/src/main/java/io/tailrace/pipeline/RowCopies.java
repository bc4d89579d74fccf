package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import io.tailrace.internal.column.Layout;
import io.tailrace.internal.column.RowCopier;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Copies rows of one operator's input. It learns the dictionaries' types from the first batch. */
final class RowCopies {
    private static final List<Address> NOWHERE = List.of(Address.loopback(1));

    private final Schema schema;
    private final BufferAllocator allocator;
    private @Nullable RowCopier copier;

    RowCopies(Schema schema, BufferAllocator allocator) {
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
            Exchange shape = Exchange.builder("rows", schema)
                    .dictionaries(batch.dictionaries())
                    .partitioning(Partitioning.gather())
                    .senders(NOWHERE)
                    .receivers(NOWHERE)
                    .build();
            copier = new RowCopier(Layout.of(shape.schema(), shape.dictionaryFields()));
        }
        return copier.copy(batch.root(), batch.dictionaries(), rows, 0, count, allocator);
    }
}
