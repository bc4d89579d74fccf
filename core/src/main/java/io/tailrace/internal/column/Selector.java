package io.tailrace.internal.column;

import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/** Says which rows of each batch go on. Every batch is shown to {@link #letsThrough}, and to {@link #select} if that says no. */
public interface Selector {
    /** Whether the next batch, of so many rows, goes on whole without being looked at. */
    boolean letsThrough(int rows);

    /** Borrows a batch, and returns how many of its rows go on. */
    int select(VectorSchemaRoot root, DictionaryProvider dictionaries);

    /** Begins with the rows that the last {@link #select} kept, ascending, until the next. */
    int[] rows();
}
