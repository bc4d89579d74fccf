package io.tailrace.jobs.internal.input;

import io.tailrace.data.Batch;
import io.tailrace.pipeline.DriverContext;
import io.tailrace.pipeline.SourceOperator;
import io.tailrace.profile.Statistics;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.DictionaryUtility;
import org.jspecify.annotations.Nullable;

/** One driver's part of a worker's share, as the source of a pipeline. */
final class TableScanOperator implements SourceOperator {
    private final SplitQueue share;
    private final Schema schema;
    private final BufferAllocator allocator;
    private final DriverContext driverContext;
    private @Nullable ArrowReader rows;
    private boolean finished;

    TableScanOperator(SplitQueue share, Schema schema, BufferAllocator allocator, DriverContext driverContext) {
        this.share = share;
        this.schema = schema;
        this.allocator = allocator;
        this.driverContext = driverContext;
    }

    @Override
    public @Nullable Batch poll() throws IOException {
        while (!finished) {
            if (rows != null && rows.loadNextBatch()) {
                driverContext.report(new Statistics(rows.getVectorSchemaRoot().getRowCount(), 0, 0, 0, 0));
                return owned(rows);
            }
            driverContext.report(new Statistics(0, rows == null ? 0 : rows.bytesRead(), 0, 0, 0));
            close();
            rows = share.openNext();
            finished = rows == null;
        }
        return null;
    }

    /** New vectors over the reader's buffers, which stay valid when the reader moves on. */
    private Batch owned(ArrowReader reader) throws IOException {
        Map<Long, Dictionary> dictionaries = new HashMap<>();
        List<Field> fields = schema.getFields().stream()
                .map(field -> DictionaryUtility.toMemoryFormat(field, allocator, dictionaries))
                .toList();
        VectorSchemaRoot root = VectorSchemaRoot.create(new Schema(fields), allocator);
        share(reader.getVectorSchemaRoot(), root);
        dictionaries.forEach((id, values) ->
                share(VectorSchemaRoot.of(reader.lookup(id).getVector()), VectorSchemaRoot.of(values.getVector())));
        return Batch.of(
                root,
                new DictionaryProvider.MapDictionaryProvider(
                        dictionaries.values().toArray(Dictionary[]::new)));
    }

    private static void share(VectorSchemaRoot from, VectorSchemaRoot to) {
        try (ArrowRecordBatch buffers = new VectorUnloader(from).getRecordBatch()) {
            new VectorLoader(to).load(buffers);
        }
    }

    @Override
    public boolean isFinished() {
        return finished;
    }

    @Override
    public void close() throws IOException {
        if (rows != null) {
            rows.close();
            rows = null;
        }
    }
}
