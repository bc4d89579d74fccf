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
    private final Schema target;
    private final Map<Long, Long> targetIds = new HashMap<>();
    private long position;

    /** Takes ownership of the file. The target fields have the order and the shape of the file's own. */
    public IpcReader(IpcFile file, Schema target, BufferAllocator allocator) {
        super(allocator, new IpcCodecs());
        this.file = file;
        this.target = target;
        mapDictionaryIds(file.schema().getFields(), target.getFields());
    }

    private void mapDictionaryIds(List<Field> stored, List<Field> given) {
        for (int i = 0; i < stored.size(); i++) {
            if (stored.get(i).getDictionary() != null) {
                targetIds.put(
                        stored.get(i).getDictionary().getId(),
                        given.get(i).getDictionary().getId());
            }
            mapDictionaryIds(stored.get(i).getChildren(), given.get(i).getChildren());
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
            // Arrow closes a batch that it loads, but not one whose id it refuses.
            try (ArrowDictionaryBatch entries = (ArrowDictionaryBatch) message) {
                loadDictionary(new ArrowDictionaryBatch(
                        targetIds.getOrDefault(entries.getDictionaryId(), -1L),
                        entries.getDictionary(),
                        entries.isDelta()));
            }
        }
        return false;
    }

    @Override
    public long bytesRead() {
        return position;
    }

    @Override
    protected Schema readSchema() {
        return target;
    }

    @Override
    protected void closeReadSource() throws IOException {
        file.close();
    }
}
