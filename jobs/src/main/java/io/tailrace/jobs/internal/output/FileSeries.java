package io.tailrace.jobs.internal.output;

import java.io.IOException;
import java.nio.channels.WritableByteChannel;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/** The files of one partition in one folder: a single one, or as many as the size limit asks for. Not thread-safe. */
interface FileSeries extends AutoCloseable {
    /** Appends some rows of a batch of the stored columns, which the caller keeps. */
    void write(VectorSchemaRoot batch, DictionaryProvider dictionaries, int from, int count) throws IOException;

    /** Ends the last file. A series with no rows has one file, which holds the schema. */
    void finish() throws IOException;

    @Override
    void close();

    /** Where a series puts its files. */
    interface Target {
        /** Starts the next file. See {@link FileSink#create}. */
        WritableByteChannel next() throws IOException;

        /** Whether a CSV file starts with its header. A piece of one does not. */
        default boolean hasHeader() {
            return true;
        }

        /** Says that this file is complete. */
        void finished(long rows, long bytes) throws IOException;
    }
}
