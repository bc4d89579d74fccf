package io.tailrace.jobs.internal.arrow;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Set;
import java.util.function.LongConsumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/** A reader that passes on another's batches, for subclasses to watch or reshape. It owns the other. */
public abstract class ForwardingReader extends ArrowReader {
    private final ArrowReader rows;
    private boolean closed;

    protected ForwardingReader(ArrowReader rows, BufferAllocator allocator) {
        super(allocator);
        this.rows = rows;
    }

    /** The same rows, with the length of each batch reported as it is loaded. */
    public static ArrowReader counting(ArrowReader rows, BufferAllocator allocator, LongConsumer onBatch) {
        return new ForwardingReader(rows, allocator) {
            @Override
            public boolean loadNextBatch() throws IOException {
                boolean loaded = super.loadNextBatch();
                onBatch.accept(loaded ? getVectorSchemaRoot().getRowCount() : 0);
                return loaded;
            }
        };
    }

    @Override
    public boolean loadNextBatch() throws IOException {
        return rows.loadNextBatch();
    }

    @Override
    public VectorSchemaRoot getVectorSchemaRoot() throws IOException {
        return rows.getVectorSchemaRoot();
    }

    @Override
    public Map<Long, Dictionary> getDictionaryVectors() throws IOException {
        return rows.getDictionaryVectors();
    }

    @Override
    public Dictionary lookup(long id) {
        return rows.lookup(id);
    }

    @Override
    public Set<Long> getDictionaryIds() {
        try {
            return getDictionaryVectors().keySet();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public long bytesRead() {
        return rows.bytesRead();
    }

    @Override
    protected Schema readSchema() throws IOException {
        return getVectorSchemaRoot().getSchema();
    }

    /** Releases what the subclass holds, once, after the other reader is closed. */
    protected void release() {}

    @Override
    protected final synchronized void closeReadSource() throws IOException {
        if (!closed) {
            closed = true;
            try {
                rows.close();
            } finally {
                release();
            }
        }
    }
}
