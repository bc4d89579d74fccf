package io.tailrace.jobs.internal.input;

import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.arrow.vector.ipc.ArrowReader;

/** A table whose types are resolved, in splits that can be read concurrently. Thread-safe. */
public interface TableScan {
    RowSchema rowSchema();

    /** The field that holds the values by which to hash or sort a column. For CSV kept as text, that is a hidden one. */
    int keyField(int column);

    /** All the splits, in the same order on every worker. */
    List<Split> splits();

    /** The rows of one of the splits before any filter, once it has been read. */
    default long rowsIn(Split split) {
        return split.rows();
    }

    /** Reads a split. The reader's {@code bytesRead} says how much of the split it has read. */
    ArrowReader open(Split split) throws IOException;

    /** Says that the split will soon be opened, so that it can be fetched meanwhile. */
    default void prefetch(Split split) {}

    /** Makes these splits a relation that every session can read any number of times. */
    void createView(String name, List<Split> splits) throws IOException;

    /** A SELECT of these splits that every session can run any number of times. It may make a relation of that name. */
    default String select(String name, List<Split> splits) throws IOException {
        createView(name, splits);
        return "SELECT * FROM " + SqlText.identifier(name);
    }

    /** Frees what {@link #select} copied under this name. No statement may use that SELECT any more. */
    void release(String name);

    /** Whether {@link #select} first copies all of the splits' columns, so that {@link #open} is the cheaper way to read them once. */
    default boolean selectCopiesRows() {
        return false;
    }

    /**
     * A SELECT like that of {@link #select}, of some rows from up to that many evenly spaced splits, which do not count as
     * read. It is empty where that would not be cheap.
     */
    default Optional<String> sample(int maxSplits) {
        return Optional.empty();
    }

    /** A guess at a column's distinct values, where the files' metadata allows one. */
    default OptionalLong distinctValues(int column) {
        return OptionalLong.empty();
    }

    /** How many rows these splits yield. With a filter, that takes a pass over them. Not for Arrow input. */
    default long countRows(List<Split> splits) {
        return splits.stream().mapToLong(Split::rows).sum();
    }

    /** The same on every worker. */
    default ScanFootprint footprint() {
        return ScanFootprint.of(rowSchema().schema(), splits());
    }

    /** The splits that one worker reads. Each split is in exactly one share. */
    default List<Split> share(int rank, int workers) {
        return Split.share(splits(), rank, workers);
    }

    /**
     * What a job needs of the columns.
     *
     * @param keys the columns that it hashes or sorts by
     * @param keepText whether CSV fields and JSON strings keep their original text, beside hidden typed keys
     * @param keptBytes the most of its share that it may {@link #select} at once, which is 0 if it only {@link #open}s each split
     */
    record Needs(List<Integer> keys, boolean keepText, long keptBytes) {
        /** Every column, with its type. */
        public static Needs typed(long keptBytes) {
            return new Needs(List.of(), false, keptBytes);
        }
    }
}
