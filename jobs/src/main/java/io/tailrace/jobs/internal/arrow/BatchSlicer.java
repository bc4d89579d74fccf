package io.tailrace.jobs.internal.arrow;

import io.tailrace.data.Batch;
import io.tailrace.internal.column.SmallDictionaries;
import io.tailrace.internal.gather.RowCopier;
import java.util.Iterator;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/** Copies ranges of rows into batches of a bounded size. Not thread-safe. */
public final class BatchSlicer {
    private final RowCopier copier;
    private final BufferAllocator allocator;
    private final Schema schema;

    /** In the schema, a dictionary-encoded field has the type of its values. */
    public BatchSlicer(Schema schema, BufferAllocator allocator) {
        this.schema = schema;
        this.copier = new RowCopier(schema, null);
        this.allocator = allocator;
    }

    /** A batch, which the caller owns, of as many of these rows as take about {@code maxBytes}, and at least one. */
    public Batch slice(VectorSchemaRoot batch, DictionaryProvider dictionaries, int from, int count, long maxBytes) {
        long meanRowBytes = 1 + bytesOf(batch) / batch.getRowCount();
        int rows = (int) Math.max(1, Math.min(count, maxBytes / meanRowBytes));
        while (true) {
            Batch slice = copier.copy(batch, dictionaries, null, from, rows, allocator);
            // Small dictionaries are copied whole, however few the rows.
            if (rows == 1
                    || bytesOf(slice) <= maxBytes + Math.min(dictionaryBytes(slice), SmallDictionaries.MAX_BYTES)) {
                return slice;
            }
            slice.close();
            rows /= 2;
        }
    }

    /** The batches as a reader, which borrows them. */
    public ArrowReader read(List<Batch> batches) {
        Iterator<Batch> next = batches.iterator();
        return BatchReader.borrowing(schema, allocator, () -> next.hasNext() ? next.next() : null);
    }

    public static long bytesOf(Batch batch) {
        return bytesOf(batch.root()) + dictionaryBytes(batch);
    }

    private static long bytesOf(VectorSchemaRoot batch) {
        return batch.getFieldVectors().stream()
                .mapToLong(FieldVector::getBufferSize)
                .sum();
    }

    private static long dictionaryBytes(Batch batch) {
        return batch.dictionaries().getDictionaryIds().stream()
                .mapToLong(id -> batch.dictionaries().lookup(id).getVector().getBufferSize())
                .sum();
    }
}
