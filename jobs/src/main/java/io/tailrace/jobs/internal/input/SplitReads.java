package io.tailrace.jobs.internal.input;

import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** How DuckDB reads the splits of one table: in place, or from local copies. Thread-safe. */
public interface SplitReads {
    /**
     * A SELECT from one local file, which yields the table's columns in order.
     *
     * @param file the input whose rows it yields
     * @param local the file that DuckDB opens
     * @param before the SELECT up to the list of files
     * @param after the rest of it
     */
    record Read(InputFile file, LocalCopies.Lease local, String before, String after) implements AutoCloseable {
        /** From a file that stays. */
        public Read(InputFile file, Path path, String before, String after) {
            this(file, new LocalCopies.Lease(path, () -> {}), before, after);
        }

        public String sql() {
            return sql(List.of(local.path()));
        }

        String sql(List<Path> paths) {
            return before + SqlText.files(paths) + after;
        }

        @Override
        public void close() {
            local.release().run();
        }
    }

    /** For one pass over the split. The caller closes it. */
    Read open(Split split);

    /** For any statements until they are closed or the job ends, which may filter, sort or aggregate. Together they yield these splits. */
    List<Read> keep(List<Split> splits);

    /** Some rows of the split's file for any statements, or nothing if that would take a copy of them. */
    Optional<Read> peek(Split split);

    /** A guess at the distinct values of the column at that place in a {@link Read}, where that is cheap. */
    default OptionalLong distinctValues(int column) {
        return OptionalLong.empty();
    }

    /** Says that the split will soon be opened. */
    void prefetch(Split split);

    /** Whether {@link #keep} may copy all of the splits' columns. */
    boolean copiesRows();
}
