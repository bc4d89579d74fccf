package io.tailrace.internal.storage;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A failure of a {@link Storage}. The message is one sentence for the user, and holds no secret. */
public final class StorageException extends IOException {
    private static final long serialVersionUID = 1L;

    /** What the caller can do about it. */
    public enum Kind {
        /** The location, credentials or region are wrong, so trying again cannot help. */
        REFUSED,
        /** The version that was asked for has been replaced or deleted. */
        CHANGED,
        /** The request failed, and so did its retries. */
        FAILED
    }

    private final Kind kind;

    public StorageException(Kind kind, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.kind = kind;
    }

    public static StorageException changed(String location) {
        return new StorageException(
                Kind.CHANGED,
                location
                        + " changed while the job was reading it: run the job again when nothing is changing the file.",
                null);
    }

    public Kind kind() {
        return kind;
    }
}
