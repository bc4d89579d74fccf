package io.tailrace.internal.gather;

import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/** Selects rows. {@link #passesAll} is called for every batch, and then {@link #select} if it returned false. */
public interface RowSelector {
    /** Whether the next batch, of so many rows, passes whole without being tested. */
    boolean passesAll(int rows);

    /** Borrows a batch, and returns how many of its rows pass. */
    int select(VectorSchemaRoot root, DictionaryProvider dictionaries);

    /** An array that starts with the rows that the last {@link #select} kept, ascending. The next call reuses it. */
    int[] rows();
}
