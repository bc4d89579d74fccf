package io.tailrace.jobs.internal.output;

import java.io.IOException;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Path;
import java.util.Optional;

/** Takes the bytes of a result's files. */
interface FileSink {
    /** Whether names that differ only in case are taken for one. */
    default boolean foldsCase() {
        return false;
    }

    /** Whether the files are pieces that will be joined, and get their CSV header then. */
    default boolean takesPieces() {
        return false;
    }

    /** The folder in which the files wait for the commit, if DuckDB can write them there itself. */
    default Optional<Path> stagingFolder() {
        return Optional.empty();
    }

    /** Starts a file, from any thread. Closing the channel only releases its descriptor until the next write. */
    WritableByteChannel create(String name) throws IOException;

    /** Says that a file's channel has taken its last byte, and has been closed. */
    default void finish(String name) throws IOException {}
}
