package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.Output;
import java.io.IOException;
import java.io.Writer;
import org.apache.arrow.vector.ipc.ArrowReader;

/** Where the caller wants a job's result. */
public sealed interface ResultTarget {
    /** How many files a closing SELECT is written as, which is 0 if its rows are streamed. */
    default int files() {
        return 0;
    }

    /** Part files. */
    record Folder(Output output, int files) implements ResultTarget {}

    /** Text on a stream. */
    record Csv(Writer out) implements ResultTarget {}

    /** Arrow batches. */
    @FunctionalInterface
    non-sealed interface Reader extends ResultTarget {
        void read(ArrowReader rows) throws IOException;
    }
}
