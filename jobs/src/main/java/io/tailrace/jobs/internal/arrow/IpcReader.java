package io.tailrace.jobs.internal.arrow;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.message.ArrowDictionaryBatch;
import org.apache.arrow.vector.ipc.message.ArrowMessage;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Reads an IPC file into vectors of the caller's fields, which may differ from the file's in names and dictionary ids. */
public final class IpcReader extends ArrowReader {
    private final IpcFile file;
    private final Schema wanted;
    private final Map<Long, Long> wantedIds = new HashMap<>();
    private long position;

    /** Takes ownership of the file. The wanted fields have the order and the shape of the file's own. */
    public IpcReader(IpcFile file, Schema wanted, BufferAllocator allocator) {
        super(allocator, new IpcCodecs());
        this.file = file;
        this.wanted = wanted;
        pair(file.schema().getFields(), wanted.getFields());
    }

    private void pair(List<Field> stored, List<Field> given) {
        for (int i = 0; i < stored.size(); i++) {
            if (stored.get(i).getDictionary() != null) {
                wantedIds.put(
                        stored.get(i).getDictionary().getId(),
                        given.get(i).getDictionary().getId());
            }
            pair(stored.get(i).getChildren(), given.get(i).getChildren());
        }
    }

    @Override
    public boolean loadNextBatch() throws IOException {
        prepareLoadNextBatch();
        for (ArrowMessage message = file.next(allocator); message != null; message = file.next(allocator)) {
            position = Math.max(position, file.position());
            if (message instanceof ArrowRecordBatch batch) {
                loadRecordBatch(batch);
                return true;
            }
            ArrowDictionaryBatch entries = (ArrowDictionaryBatch) message;
            loadDictionary(new ArrowDictionaryBatch(
                    wantedIds.getOrDefault(entries.getDictionaryId(), -1L),
                    entries.getDictionary(),
                    entries.isDelta()));
        }
        return false;
    }

    @Override
    public long bytesRead() {
        return position;
    }

    @Override
    protected Schema readSchema() {
        return wanted;
    }

    @Override
    protected void closeReadSource() throws IOException {
        file.close();
    }
}
