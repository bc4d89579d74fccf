package io.tailrace.data;

import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/**
 * Rows of Arrow columns, with their dictionaries. A batch has one owner at a time, who closes it or hands it on. It may
 * move between threads, but only one may use it at once.
 */
public final class Batch implements AutoCloseable {
    private final VectorSchemaRoot root;
    private final DictionaryProvider dictionaries;
    private final AtomicBoolean closed = new AtomicBoolean();

    private Batch(VectorSchemaRoot root, DictionaryProvider dictionaries) {
        this.root = root;
        this.dictionaries = dictionaries;
    }

    /** Takes ownership of the vectors of {@code root}, none of which is dictionary-encoded. */
    public static Batch of(VectorSchemaRoot root) {
        return new Batch(root, new DictionaryProvider.MapDictionaryProvider());
    }

    /** Takes ownership of the vectors of {@code root} and of every vector in {@code dictionaries}. */
    public static Batch of(VectorSchemaRoot root, DictionaryProvider dictionaries) {
        return new Batch(root, dictionaries);
    }

    /** The columns, which still belong to this batch. */
    public VectorSchemaRoot root() {
        return root;
    }

    /** The dictionaries of this batch alone: the next one may use the same ids for other contents. */
    public DictionaryProvider dictionaries() {
        return dictionaries;
    }

    public int rowCount() {
        return root.getRowCount();
    }

    /** Frees the vectors. A second call does nothing. */
    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            root.close();
            for (long id : dictionaries.getDictionaryIds()) {
                dictionaries.lookup(id).getVector().close();
            }
        }
    }
}
