package io.tailrace.jobs.internal.arrow;

import io.tailrace.data.Batch;
import java.io.IOException;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Presents batches as a reader, which owns the batch that it has loaded. */
public final class BatchReader extends ArrowReader {
    private final Schema schema;
    private final Supplier<@Nullable Batch> batches;
    private boolean owns = true;
    private @Nullable Batch current;

    /**
     * @param schema as in an IPC message
     * @param batches transfers ownership of a batch on each call, and returns null at the end
     */
    public BatchReader(Schema schema, BufferAllocator allocator, Supplier<@Nullable Batch> batches) {
        super(allocator);
        this.schema = schema;
        this.batches = batches;
    }

    /** A reader that closes no batch. */
    public static BatchReader borrowing(Schema schema, BufferAllocator allocator, Supplier<@Nullable Batch> batches) {
        BatchReader reader = new BatchReader(schema, allocator, batches);
        reader.owns = false;
        return reader;
    }

    @Override
    public boolean loadNextBatch() {
        closeReadSource();
        current = batches.get();
        return current != null;
    }

    @Override
    public VectorSchemaRoot getVectorSchemaRoot() throws IOException {
        return current == null ? super.getVectorSchemaRoot() : current.root();
    }

    @Override
    public Dictionary lookup(long id) {
        return current == null ? super.lookup(id) : current.dictionaries().lookup(id);
    }

    @Override
    public long bytesRead() {
        return 0;
    }

    @Override
    protected Schema readSchema() {
        return schema;
    }

    @Override
    protected void closeReadSource() {
        if (current != null && owns) {
            current.close();
        }
        current = null;
    }
}
