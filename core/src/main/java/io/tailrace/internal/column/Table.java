package io.tailrace.internal.column;

import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/** A {@link Column} for each node of a layout. It is pointed at one batch or block after another. */
public final class Table {
    final Layout layout;
    final Column[] nodes;
    final Column[] columns;
    final Column[] dictionaries;
    public int rows;

    public Table(Layout layout) {
        this.layout = layout;
        nodes = new Column[layout.nodes.size()];
        for (ColumnType type : layout.nodes) {
            Column[] children = new Column[type.children.size()];
            for (int i = 0; i < children.length; i++) {
                children[i] = nodes[type.children.get(i).node];
            }
            boolean encoded = type.dictionary != ColumnType.NONE;
            nodes[type.node] = new Column(type, children, encoded ? dictionary(type.dictionary) : null);
        }
        columns = new Column[layout.columns.size()];
        for (int i = 0; i < columns.length; i++) {
            columns[i] = nodes[layout.columns.get(i).node];
        }
        dictionaries = new Column[layout.dictionaries.size()];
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
        ColumnCheck check = new ColumnCheck();
        for (Column column : columns) {
            check.whole(column);
        }
    }

    /** Points at the memory that another view of the layout points at. */
    void pointAt(Table other) {
        rows = other.rows;
        for (int i = 0; i < nodes.length; i++) {
            nodes[i].pointAt(other.nodes[i]);
        }
    }

    Column column(String name) {
        return nodes[layout.column(name).node];
    }

    private Column dictionary(int number) {
        return nodes[layout.dictionaries.get(number).values().node];
    }
}
