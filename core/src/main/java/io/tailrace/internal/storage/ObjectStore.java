package io.tailrace.internal.storage;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** A storage with no rename, in which an object can instead be uploaded in parts by one process and completed by another. */
public interface ObjectStore extends Storage {
    /** The most parts that an upload has. */
    int MAX_PARTS = 10_000;

    /** Opens S3, as the {@code AWS_} variables and files configure it. The caller closes it. */
    static ObjectStore s3() throws StorageException {
        return S3Module.open();
    }

    /** The size of the part at this index. Parts grow, so that {@link #MAX_PARTS} hold over 400 GiB. */
    static int partBytes(int index) {
        return (8 << 20) * (1 + index / 1000);
    }

    /** An object that no reader sees yet. */
    record Upload(String location, String id) {}

    /** Starts an upload. The token is a random text, by which {@link #complete} recognises the object if a reply is lost. */
    Upload startUpload(String location, String token) throws IOException;

    /**
     * Uploads the part at this index, and returns its tag. All but the last have {@link #partBytes} bytes.
     *
     * @param content opens the bytes, once for each attempt
     */
    String uploadPart(Upload upload, int index, Supplier<InputStream> content, long bytes) throws IOException;

    /** Makes the object visible, in place of any other. */
    void complete(Upload upload, String token, List<String> partTags) throws IOException;

    /** Does nothing if the upload is gone. */
    void abort(Upload upload) throws IOException;

    /** The uploads below the prefix that are neither completed nor aborted, whoever started them. */
    List<Upload> listUploads(String prefix) throws IOException;

    @Override
    default void removeUnfinished(String folder, Predicate<String> subfolders) throws IOException {
        for (Upload upload : listUploads(folder)) {
            String[] names = upload.location().substring(folder.length()).split("/", -1);
            if (names.length == 2 && subfolders.test(names[0])) {
                abort(upload);
            }
        }
    }
}
