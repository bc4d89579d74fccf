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

/** A reader that forwards the batches of a delegate that it owns, for subclasses to observe or change. */
public abstract class ForwardingReader extends ArrowReader {
    private final ArrowReader delegate;
    private boolean closed;

    protected ForwardingReader(ArrowReader delegate, BufferAllocator allocator) {
        super(allocator);
        this.delegate = delegate;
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
        return delegate.loadNextBatch();
    }

    @Override
    public VectorSchemaRoot getVectorSchemaRoot() throws IOException {
        return delegate.getVectorSchemaRoot();
    }

    @Override
    public Map<Long, Dictionary> getDictionaryVectors() throws IOException {
        return delegate.getDictionaryVectors();
    }

    @Override
    public Dictionary lookup(long id) {
        return delegate.lookup(id);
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
        return delegate.bytesRead();
    }

    @Override
    protected Schema readSchema() throws IOException {
        return getVectorSchemaRoot().getSchema();
    }

    /** Releases what the subclass holds, once, after the delegate is closed. */
    protected void release() {}

    @Override
    protected final synchronized void closeReadSource() throws IOException {
        if (!closed) {
            closed = true;
            try {
                delegate.close();
            } finally {
                release();
            }
        }
    }
}
