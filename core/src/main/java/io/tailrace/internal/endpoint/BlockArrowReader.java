package io.tailrace.internal.endpoint;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.column.BlockLayout;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/** Blocks as Arrow's blocking reader: one set of vectors, pointed at each block in turn. Any thread may close it. */
public abstract class BlockArrowReader extends ArrowReader {
    private final Batch batch;

    @GuardedBy("this")
    private boolean loading;

    @GuardedBy("this")
    private boolean closed;

    private long bytesRead;

    protected BlockArrowReader(BufferAllocator allocator, BlockLayout layout) {
        super(allocator);
        batch = layout.newBatch(allocator);
    }

    @Override
    public boolean loadNextBatch() throws IOException {
        synchronized (this) {
            if (closed) {
                throw new IOException("The reader has been closed.");
            }
            loading = true;
        }
        boolean loaded;
        boolean closedMeanwhile;
        try {
            loaded = load();
        } catch (ExchangeException e) {
            throw new IOException(e.getMessage(), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while waiting for rows.");
        } finally {
            closedMeanwhile = endLoading();
        }
        return loaded && !closedMeanwhile;
    }

    /** Waits for the next block and loads it into the batch. Returns false after the last. */
    protected abstract boolean loadInto(Batch vectors) throws IOException, InterruptedException;

    private boolean load() throws IOException, InterruptedException {
        clear(); // The last block must not be held through a wait.
        if (!loadInto(batch)) {
            return false;
        }
        for (FieldVector vector : batch.root().getFieldVectors()) {
            bytesRead += vector.getBufferSize();
        }
        return true;
    }

    /** Returns whether the reader was closed meanwhile. */
    private synchronized boolean endLoading() {
        loading = false;
        if (closed) {
            batch.close();
        }
        return closed;
    }

    private void clear() {
        batch.root().clear();
        getDictionaryIds().forEach(id -> lookup(id).getVector().clear());
    }

    @Override
    public VectorSchemaRoot getVectorSchemaRoot() {
        return batch.root();
    }

    @Override
    public Map<Long, Dictionary> getDictionaryVectors() {
        Map<Long, Dictionary> byId = new HashMap<>();
        getDictionaryIds().forEach(id -> byId.put(id, lookup(id)));
        return byId;
    }

    @Override
    public Dictionary lookup(long id) {
        return batch.dictionaries().lookup(id);
    }

    @Override
    public Set<Long> getDictionaryIds() {
        return batch.dictionaries().getDictionaryIds();
    }

    @Override
    public long bytesRead() {
        return bytesRead;
    }

    @Override
    protected Schema readSchema() {
        return batch.root().getSchema();
    }

    @Override
    public void close(boolean closeReadSource) {
        synchronized (this) {
            closed = true;
            if (!loading) {
                batch.close();
            }
        }
        if (closeReadSource) {
            closeReadSource();
        }
    }

    @Override
    protected abstract void closeReadSource();
}
