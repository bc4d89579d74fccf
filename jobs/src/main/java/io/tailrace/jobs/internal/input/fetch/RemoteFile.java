package io.tailrace.jobs.internal.input.fetch;

import io.tailrace.internal.storage.Storage;
import io.tailrace.internal.storage.StorageException;
import io.tailrace.internal.storage.StoredObject;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.SoftReference;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One version of an object in a store. Its failures are {@link JobException}s, so that no reader takes them for damage to
 * the file. Thread-safe.
 */
public final class RemoteFile {
    /** One connection to S3 is slow, so a larger range is fetched in several requests at once. */
    private static final long MAX_REQUEST_BYTES = 8 << 20;

    private static final int BUFFER_BYTES = 128 << 10;

    private final Storage storage;
    private final StoredObject object;
    private final Runnable keepAlive;
    private volatile SoftReference<byte @Nullable []> tail = new SoftReference<>(null);

    /** Bytes of the object, and where they go in a local file. */
    public record Range(long offset, long bytes, long target) {}

    public RemoteFile(Storage storage, StoredObject object, Runnable keepAlive) {
        this.storage = storage;
        this.object = object;
        this.keepAlive = keepAlive;
    }

    public StoredObject object() {
        return object;
    }

    /** Reads a range, which ends early with the object. */
    public byte[] read(long offset, int length) {
        int count = (int) Math.max(0, Math.min(length, object.bytes() - offset));
        byte[] cached = tail.get();
        if (cached != null && count > 0 && offset >= object.bytes() - cached.length) {
            int from = (int) (offset - (object.bytes() - cached.length));
            return Arrays.copyOfRange(cached, from, from + count);
        }
        byte[] bytes = new byte[count];
        if (count > 0) {
            try (InputStream in = storage.read(object, offset, count)) {
                readFully(in, bytes, count);
            } catch (IOException e) {
                throw JobErrors.explain(e);
            }
        }
        return bytes;
    }

    /** Keeps exactly this much of the object's end in memory, while there is room for it. */
    public void keepTail(int bytes) {
        byte[] cached = tail.get();
        if (cached == null || cached.length != bytes) {
            tail = new SoftReference<>(read(Math.max(0, object.bytes() - bytes), bytes));
        }
    }

    /** A channel that can only be read, by one thread. */
    public FileChannel channel() {
        return new RemoteChannel(this);
    }

    /** Copies the ranges, with up to that many requests at once. */
    public void download(List<Range> ranges, FileChannel target, int requests) {
        List<Range> parts = new ArrayList<>();
        for (Range range : ranges) {
            for (long done = 0; done < range.bytes; done += MAX_REQUEST_BYTES) {
                parts.add(new Range(
                        range.offset + done, Math.min(MAX_REQUEST_BYTES, range.bytes - done), range.target + done));
            }
        }
        Concurrently.forEach(parts, requests, part -> download(part, target));
    }

    private void download(Range range, FileChannel target) {
        byte[] buffer = new byte[(int) Math.min(BUFFER_BYTES, range.bytes)];
        try (InputStream in = storage.read(object, range.offset, range.bytes)) {
            for (long done = 0; done < range.bytes; ) {
                int count = (int) Math.min(buffer.length, range.bytes - done);
                readFully(in, buffer, count);
                for (ByteBuffer bytes = ByteBuffer.wrap(buffer, 0, count); bytes.hasRemaining(); ) {
                    done += target.write(bytes, range.target + done);
                }
            }
        } catch (StorageException e) {
            throw JobErrors.explain(e);
        } catch (IOException e) {
            throw LocalCopies.cannotCopy(object.location(), e);
        }
    }

    private void readFully(InputStream in, byte[] bytes, int count) throws IOException {
        keepAlive.run();
        if (in.readNBytes(bytes, 0, count) < count) {
            throw StorageException.changed(object.location());
        }
    }
}
