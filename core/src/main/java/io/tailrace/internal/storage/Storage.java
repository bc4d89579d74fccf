package io.tailrace.internal.storage;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Objects that are written once and read by range. A location is a file's path, or {@code s3://bucket/key} with nothing
 * escaped. Every call blocks, retries what can be retried, and ends in bounded time. Thread-safe.
 */
public interface Storage extends AutoCloseable {
    /** Whether the location is on S3. This loads no S3 class. */
    static boolean isS3(String location) {
        return location.startsWith("s3://");
    }

    /** Opens the storage that serves this location, and all others of its kind. The caller closes it. */
    static Storage open(String location) throws StorageException {
        return isS3(location) ? ObjectStore.s3() : new LocalStorage();
    }

    /** The first {@code limit} objects at any depth whose locations start with the prefix, in order of location. */
    List<StoredObject> list(String prefix, int limit) throws IOException;

    /** All the objects whose locations start with the prefix. A folder's prefix ends in a slash. */
    default List<StoredObject> list(String prefix) throws IOException {
        return list(prefix, Integer.MAX_VALUE);
    }

    /** The object at exactly this location. */
    Optional<StoredObject> find(String location) throws IOException;

    /**
     * Reads a range, which must lie within the object. The stream gives all of its bytes, as they are in this version,
     * or throws.
     *
     * @throws StorageException of kind {@code CHANGED}, here or from the stream, if the version is gone
     */
    InputStream read(StoredObject object, long offset, long length) throws IOException;

    /** Fills the rest of {@code into} from this offset on, with one {@link #read}. */
    default void readFully(StoredObject object, long offset, ByteBuffer into) throws IOException {
        try (InputStream in = read(object, offset, into.remaining())) {
            ReadableByteChannel channel = Channels.newChannel(in);
            while (into.hasRemaining()) {
                if (channel.read(into) < 0) {
                    throw StorageException.changed(object.location());
                }
            }
        }
    }

    /** Starts an object, which appears whole and replaces any other once the writer is finished. */
    ObjectWriter create(String location) throws IOException;

    /**
     * Creates a small object atomically, unless there is one. Of callers that race with different contents, exactly one
     * gets true. An object that already has this content also gives true, since a retried request cannot tell that from
     * its own work: so put a random id in it.
     */
    boolean createIfAbsent(String location, byte[] content) throws IOException;

    /** Does nothing if there is no such object. */
    void delete(String location) throws IOException;

    /**
     * Discards what dead or running writers have left unfinished in the subfolders of {@code folder} whose names are
     * accepted. Where folders exist, it then removes those that are empty, and {@code folder} if that is.
     *
     * @param folder ends in a slash
     */
    void removeUnfinished(String folder, Predicate<String> subfolders) throws IOException;

    @Override
    void close();
}
