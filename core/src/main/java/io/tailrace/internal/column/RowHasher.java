package io.tailrace.internal.column;

import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/** The hash of key columns, outside a {@link Splitter}. One thread at a time may use it. */
public final class RowHasher {
    private final Table table;
    private final Column[] keys;
    private final Digests digests;

    public RowHasher(Layout layout, List<String> columns) {
        table = new Table(layout);
        keys = columns.stream().map(table::column).toArray(Column[]::new);
        digests = new Digests(layout);
    }

    /** Writes the hash of each row of a batch of the layout to {@code out}. */
    public void hash(VectorSchemaRoot root, DictionaryProvider dictionaries, long[] out) {
        table.borrow(root, dictionaries);
        digests.hash(keys, null, 0, table.rows, out);
    }
}
