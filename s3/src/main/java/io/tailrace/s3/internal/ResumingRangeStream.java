package io.tailrace.s3.internal;

import io.tailrace.internal.storage.StoredObject;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.ResponseInputStream;
import software.amazon.awssdk.core.exception.SdkException;

/** A range of one version. The SDK does not retry a reply that is cut in its body, so this asks for the rest. */
final class ResumingRangeStream extends InputStream {
    private final S3Storage storage;
    private final StoredObject object;
    private final long end;
    private long position;
    private @Nullable ResponseInputStream<?> body;

    ResumingRangeStream(S3Storage storage, StoredObject object, long start, long end) {
        this.storage = storage;
        this.object = object;
        this.position = start;
        this.end = end;
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
    }

    @Override
    public int read(byte[] into, int at, int length) throws IOException {
        if (length == 0 || position == end) {
            return length == 0 ? 0 : -1;
        }
        for (int attempt = 1; ; attempt++) {
            if (body == null) {
                body = storage.get(object, position, end);
            }
            try {
                int count = body.read(into, at, (int) Math.min(length, end - position));
                if (count < 0) {
                    throw new EOFException("the reply was cut");
                }
                position += count;
                return count;
            } catch (IOException | SdkException e) {
                close();
                if (attempt >= S3Clients.attempts()) {
                    throw storage.explain(e, "read", S3Location.parse(object.location()));
                }
                pause(attempt);
            }
        }
    }

    private static void pause(int attempt) throws InterruptedIOException {
        try {
            Thread.sleep(S3Clients.BACKOFF.computeDelay(attempt + 1).toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted");
        }
    }

    @Override
    public void close() throws IOException {
        ResponseInputStream<?> open = body;
        body = null;
        if (open != null && position == end) {
            open.close();
        } else if (open != null) {
            open.abort();
        }
    }
}
