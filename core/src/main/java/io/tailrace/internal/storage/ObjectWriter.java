package io.tailrace.internal.storage;

import java.io.IOException;
import java.nio.channels.WritableByteChannel;

/** An object that is being written. A write takes all its bytes. Closing it unfinished discards it. Not thread-safe. */
public interface ObjectWriter extends WritableByteChannel {
    /** Makes the object durable and visible. */
    void finish() throws IOException;
}
