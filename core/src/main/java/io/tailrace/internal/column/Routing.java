package io.tailrace.internal.column;

import io.tailrace.spec.Partitioning;
import java.util.Objects;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/** A {@link Splitter}'s choice of partitions, without the copying. */
public final class Routing {
    private Routing() {}

    /** The partition of each row of a batch of the layout, under a partitioning that looks at rows. */
    public static int[] partition(
            Layout layout,
            Partitioning partitioning,
            int partitions,
            VectorSchemaRoot root,
            DictionaryProvider dictionaries) {
        Table table = new Table(layout);
        table.borrow(root, dictionaries);
        Router router = Objects.requireNonNull(Router.of(partitioning, partitions, table));
        int[] out = new int[table.rows];
        router.begin(root, dictionaries, null, table.rows);
        router.route(null, 0, table.rows, out);
        return out;
    }
}
