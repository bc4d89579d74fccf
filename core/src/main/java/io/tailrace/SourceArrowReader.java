package io.tailrace;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.concurrent.Waits;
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

/** A source as Arrow's blocking reader: one set of vectors, pointed at each block in turn. Any thread may close it. */
final class SourceArrowReader extends ArrowReader {
    private final DriverSource source;
    private final Batch batch;

    @GuardedBy("this")
    private boolean loading;

    @GuardedBy("this")
    private boolean closed;

    private long bytesRead;

    SourceArrowReader(DriverSource source, BufferAllocator allocator, BlockLayout layout) {
        super(allocator);
        this.source = source;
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

    private boolean load() throws InterruptedException {
        clear(); // The last block must not be held through a wait.
        while (source.poll(() -> batch) == null) {
            if (source.isFinished()) {
                return false;
            }
            Waits.await(source.sharedReady());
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
    protected void closeReadSource() {
        source.close();
    }
}
