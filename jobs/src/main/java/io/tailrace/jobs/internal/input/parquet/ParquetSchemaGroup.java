package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.input.InputFile;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** The files of a table that have one Parquet schema, which DuckDB is asked about once. Columns are numbered as the table's. */
final class ParquetSchemaGroup {
    private final InputFile first;

    /** For each of the table's columns, its index in these files. */
    private final List<Integer> indexes;

    /** The distinct Arrow schemas that the files store. One with no fields stands for a file that stores none. */
    private final Set<List<Field>> arrowSchemas = new LinkedHashSet<>();

    private ParquetColumns columns;
    private List<ParquetColumns.Value> values;

    ParquetSchemaGroup(InputFile first, ParquetColumns columns, List<Integer> indexes) {
        this.first = first;
        this.indexes = indexes;
        this.columns = columns;
        values = indexes.stream().map(columns.values()::get).toList();
    }

    InputFile first() {
        return first;
    }

    ParquetColumns columns() {
        return columns;
    }

    /** Takes the same columns as they are read with other options. */
    void setColumns(ParquetColumns columns) {
        this.columns = columns;
        values = indexes.stream().map(columns.values()::get).toList();
    }

    List<ParquetColumns.Value> values() {
        return values;
    }

    void addArrowSchema(Schema schema) {
        arrowSchemas.add(schema.getFields());
    }

    /** The index of the column's first chunk in a row group. */
    int firstLeaf(int column) {
        return ParquetNode.leaves(columns.nodes().subList(0, indexes.get(column)))
                .size();
    }

    /** The leaves of these columns, or all leaves if no column is given. A partition folder's column has none. */
    BitSet leavesOf(List<Integer> chosen) {
        BitSet leaves = new BitSet();
        if (chosen.isEmpty()) {
            leaves.set(0, ParquetNode.leaves(columns.nodes()).size());
        }
        for (int column : chosen) {
            if (column < indexes.size()) {
                int start = firstLeaf(column);
                leaves.set(start, start + node(column).leaves().size());
            }
        }
        return leaves;
    }

    /**
     * The ways in which the files declare the column, or none if only other files give it a type.
     *
     * @param read the field in which DuckDB yields it
     */
    Stream<Field> declarations(int column, Field read) {
        DuckDbType type = values.get(column).type();
        if (type.equals(DuckDbType.NULL) && !(read.getType() instanceof ArrowType.Null)) {
            return Stream.empty();
        }
        ParquetNode node = node(column);
        return arrowSchemas.stream().map(arrow -> {
            Field stored = arrow.size() == indexes.size() ? arrow.get(indexes.get(column)) : null;
            boolean matches = stored != null && node.element().getName().equals(stored.getName());
            return ParquetArrowSchema.declare(read, type, node, matches ? stored : null);
        });
    }

    private ParquetNode node(int column) {
        return columns.nodes().get(indexes.get(column));
    }
}
