package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.Output;
import java.io.IOException;
import java.io.Writer;
import org.apache.arrow.vector.ipc.ArrowReader;

/** Where the caller wants a job's result. */
public sealed interface ResultTarget {
    /** Part files. */
    record Folder(Output output) implements ResultTarget {}

    /** Text on a stream. */
    record Csv(Writer out) implements ResultTarget {}

    /** Arrow batches. */
    @FunctionalInterface
    non-sealed interface Reader extends ResultTarget {
        void read(ArrowReader rows) throws IOException;
    }
}
