package io.tailrace.s3.internal;

import io.tailrace.internal.storage.Storage;
import io.tailrace.internal.storage.StorageException;

/** A bucket, and a key or a prefix in it. */
record S3Location(String bucket, String key) {
    private static final String SCHEME = "s3://";

    static S3Location parse(String location) throws StorageException {
        String[] parts =
                Storage.isS3(location) ? location.substring(SCHEME.length()).split("/", 2) : new String[] {""};
        if (!parts[0].matches("[A-Za-z0-9._-]+")) {
            // The text is not repeated, since other tools take keys in this place.
            throw new StorageException(
                    StorageException.Kind.REFUSED,
                    "An S3 path is s3://bucket/prefix, with only a bucket's name before the first slash: give keys in"
                            + " the AWS_ variables.",
                    null);
        }
        return new S3Location(parts[0], parts.length == 2 ? parts[1] : "");
    }

    /** The location of another key in this bucket. */
    String resolve(String otherKey) {
        return SCHEME + bucket + "/" + otherKey;
    }

    @Override
    public String toString() {
        return resolve(key);
    }
}
