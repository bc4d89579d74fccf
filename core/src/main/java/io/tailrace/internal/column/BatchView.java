package io.tailrace.internal.column;

import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/** A {@link ColumnView} for each node of a layout. It is pointed at one batch or block after another. */
public final class BatchView {
    public final BlockLayout layout;
    public final ColumnView[] nodes;
    public final ColumnView[] columns;
    public final ColumnView[] dictionaries;
    public int rows;

    public BatchView(BlockLayout layout) {
        this.layout = layout;
        nodes = new ColumnView[layout.nodes.size()];
        for (PhysicalType type : layout.nodes) {
            ColumnView[] children = new ColumnView[type.children.size()];
            for (int i = 0; i < children.length; i++) {
                children[i] = nodes[type.children.get(i).node];
            }
            boolean encoded = type.dictionary != PhysicalType.NONE;
            nodes[type.node] = new ColumnView(type, children, encoded ? dictionary(type.dictionary) : null);
        }
        columns = new ColumnView[layout.columns.size()];
        for (int i = 0; i < columns.length; i++) {
            columns[i] = nodes[layout.columns.get(i).node];
        }
        dictionaries = new ColumnView[layout.dictionaries.size()];
        for (int i = 0; i < dictionaries.length; i++) {
            dictionaries[i] = dictionary(i);
        }
    }

    /**
     * Points at a caller's vectors, and checks what the rows can reach.
     *
     * @throws IllegalArgumentException naming the column that does not match the layout or is not valid Arrow
     */
    public void borrow(VectorSchemaRoot root, DictionaryProvider provider) {
        new VectorBinder(this).bind(root, provider);
        ColumnValidator check = new ColumnValidator();
        for (ColumnView column : columns) {
            check.whole(column);
        }
    }

    /** Points at the memory that another view of the layout points at. */
    public void pointAt(BatchView other) {
        rows = other.rows;
        for (int i = 0; i < nodes.length; i++) {
            nodes[i].pointAt(other.nodes[i]);
        }
    }

    public ColumnView column(String name) {
        return nodes[layout.column(name).node];
    }

    private ColumnView dictionary(int number) {
        return nodes[layout.dictionaries.get(number).values().node];
    }
}
