package io.tailrace.s3.internal;

import io.tailrace.internal.storage.ObjectStore;
import io.tailrace.internal.storage.ObjectWriter;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Writes an object with one part of it on the heap. An object of one part takes one request. */
final class BufferedUpload implements ObjectWriter {
    private final S3Storage storage;
    private final String location;
    private final String token = UUID.randomUUID().toString();
    private final List<String> tags = new ArrayList<>();
    private ObjectStore.@Nullable Upload upload;
    private byte[] buffer = new byte[0];
    private int filled;
    private boolean open = true;

    BufferedUpload(S3Storage storage, String location) {
        this.storage = storage;
        this.location = location;
    }

    @Override
    public int write(ByteBuffer bytes) throws IOException {
        checkOpen();
        int total = bytes.remaining();
        while (bytes.hasRemaining()) {
            if (filled == ObjectStore.partBytes(tags.size())) {
                uploadPart();
            }
            int partBytes = ObjectStore.partBytes(tags.size());
            int count = Math.min(bytes.remaining(), partBytes - filled);
            if (filled + count > buffer.length) {
                buffer = Arrays.copyOf(buffer, Math.min(partBytes, Math.max(filled + count, 2 * buffer.length)));
            }
            bytes.get(buffer, filled, count);
            filled += count;
        }
        return total;
    }

    private void uploadPart() throws IOException {
        if (upload == null) {
            upload = storage.startUpload(location, token);
        }
        tags.add(storage.uploadPart(upload, tags.size(), this::content, filled));
        filled = 0;
    }

    private InputStream content() {
        return new ByteArrayInputStream(buffer, 0, filled);
    }

    @Override
    public void finish() throws IOException {
        checkOpen();
        ObjectStore.Upload started = upload;
        if (started == null) {
            storage.put(location, this::content, filled);
        } else {
            uploadPart();
            storage.complete(started, token, tags);
        }
        open = false;
    }

    private void checkOpen() throws ClosedChannelException {
        if (!open) {
            throw new ClosedChannelException();
        }
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public void close() throws IOException {
        boolean unfinished = open;
        open = false;
        if (unfinished && upload != null) {
            storage.abort(upload);
        }
    }
}
