package io.tailrace.jobs.internal.input;

import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import java.io.IOException;
import java.util.List;
import org.apache.arrow.vector.ipc.ArrowReader;

/** A table whose types are settled, in pieces that can be read side by side. Thread-safe. */
public interface TableScan {
    RowSchema rowSchema();

    /** The field that holds the values by which to hash or sort a column. For CSV kept as text, that is a hidden one. */
    int keyField(int column);

    /** All the pieces, in the same order on every worker. */
    List<Split> splits();

    /** Reads a piece. The reader's {@code bytesRead} says how much of the piece it has read. */
    ArrowReader open(Split split) throws IOException;

    /** Makes these pieces a relation that every session can read any number of times. */
    void createView(String name, List<Split> splits) throws IOException;

    /** A SELECT of these pieces that every session can run any number of times. It may make a relation of that name. */
    default String select(String name, List<Split> splits) throws IOException {
        createView(name, splits);
        return "SELECT * FROM " + SqlText.identifier(name);
    }

    /**
     * How many rows to take from DuckDB at a time. A batch costs about the same to hand over whatever its length, so
     * they are as long as fit in a few megabytes, by a guess at how much a file's rows swell.
     */
    default int batchRows(List<Split> pieces) {
        long bytes = pieces.stream().mapToLong(Split::bytes).sum();
        long rows = pieces.stream().mapToLong(Split::rows).sum();
        long rowBytes = Math.max(
                4 * bytes / Math.max(1, rows),
                16L * rowSchema().schema().getFields().size());
        return Integer.highestOneBit((int) Math.max(2048, Math.min(1 << 16, (4 << 20) / Math.max(1, rowBytes))));
    }

    /** The pieces that one worker reads. Each piece is in exactly one share. */
    default List<Split> share(int rank, int workers) {
        return Split.share(splits(), rank, workers);
    }

    /**
     * What a job needs of the columns.
     *
     * @param keys the columns that it hashes or sorts by
     * @param keepText whether CSV fields travel as they were typed, beside hidden typed keys
     */
    record Needs(List<Integer> keys, boolean keepText) {
        /** Every column, with its type. */
        public static Needs typed() {
            return new Needs(List.of(), false);
        }
    }
}
