package io.tailrace.jobs.internal.input.parquet;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.TableColumns;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** The files of a table that have one Parquet schema, which DuckDB is asked about once. Columns are numbered as the table's. */
final class ParquetSchemaGroup {
    private final InputFile first;

    private final List<ParquetNode> nodes;
    private final BitSet int96Instants;

    /** For each node, and then for the end, how many leaves come before it. */
    private final int[] firstLeaves;

    /** For each of the table's stored columns, its index in these files, or {@link TableColumns#MISSING}. */
    private List<Integer> indexes = List.of();

    /** The distinct Arrow schemas that the files store. One with no fields stands for a file that stores none. */
    private final Set<List<Field>> arrowSchemas = new LinkedHashSet<>();

    private @Nullable ParquetColumns columns;
    private List<ParquetColumns.Value> values = List.of();
    private int shape;

    ParquetSchemaGroup(InputFile first, List<ParquetNode> nodes, BitSet int96Instants) {
        this.first = first;
        this.nodes = nodes;
        this.int96Instants = int96Instants;
        firstLeaves = new int[nodes.size() + 1];
        for (int i = 0; i < nodes.size(); i++) {
            firstLeaves[i + 1] = firstLeaves[i] + nodes.get(i).leaves().size();
        }
    }

    List<ParquetNode> nodes() {
        return nodes;
    }

    BitSet int96Instants() {
        return int96Instants;
    }

    List<String> names() {
        return ParquetColumns.namesOf(nodes);
    }

    /** Takes the places of the table's columns, and refuses one that cannot be read without loss. */
    void choose(List<Integer> places) {
        indexes = places;
        indexesRead().forEach(index -> ParquetColumns.check(nodes.get(index), first));
    }

    /** The indexes in these files of the columns that are read. */
    IntStream indexesRead() {
        return indexes.stream().mapToInt(Integer::intValue).filter(index -> index != TableColumns.MISSING);
    }

    /** Those of them that hold INT96 timestamps, whose unit the file does not state. */
    int[] int96() {
        return indexesRead()
                .filter(index -> nodes.get(index).leaves().stream().anyMatch(ParquetColumns::isInt96))
                .toArray();
    }

    boolean has(int column) {
        return column < indexes.size() && indexes.get(column) != TableColumns.MISSING;
    }

    /** Equal for groups in which DuckDB sees the same names and types. */
    int shape() {
        return shape;
    }

    InputFile first() {
        return first;
    }

    ParquetColumns columns() {
        return requireNonNull(columns);
    }

    /** Takes the columns as DuckDB reads them, which may change with its options. */
    void setColumns(ParquetColumns columns, int shape) {
        this.columns = columns;
        this.shape = shape;
        List<ParquetColumns.Value> own = columns.values();
        values = indexes.stream()
                .map(index -> index == TableColumns.MISSING
                        ? new ParquetColumns.Value("NULL", DuckDbType.NULL)
                        : own.get(index))
                .toList();
    }

    List<ParquetColumns.Value> values() {
        return values;
    }

    void addArrowSchema(Schema schema) {
        arrowSchemas.add(schema.getFields());
    }

    /** The index of the column's first chunk in a row group. */
    int firstLeaf(int column) {
        return firstLeaves[indexes.get(column)];
    }

    /** The leaves of these columns, or all that are read if no column is given. A partition folder's column has none. */
    BitSet leavesOf(List<Integer> chosen) {
        return chosen.isEmpty()
                ? leavesRead()
                : leavesOfOwn(chosen.stream().filter(this::has).mapToInt(indexes::get));
    }

    BitSet leavesRead() {
        return leavesOfOwn(indexesRead());
    }

    /** The leaves of the columns at these indexes in the files. */
    BitSet leavesOfOwn(IntStream own) {
        BitSet leaves = new BitSet();
        own.filter(index -> index < nodes.size())
                .forEach(index -> leaves.set(firstLeaves[index], firstLeaves[index + 1]));
        return leaves;
    }

    /**
     * The ways in which the files declare the column, or none if only other files give it a type.
     *
     * @param read the field in which DuckDB yields it
     */
    Stream<Field> declarations(int column, Field read) {
        DuckDbType type = values.get(column).type();
        if (!has(column) || (type.equals(DuckDbType.NULL) && !(read.getType() instanceof ArrowType.Null))) {
            return Stream.empty();
        }
        ParquetNode node = node(column);
        return arrowSchemas.stream().map(arrow -> {
            Field stored = arrow.size() == nodes.size() ? arrow.get(indexes.get(column)) : null;
            boolean matches = stored != null && node.element().getName().equals(stored.getName());
            return ParquetArrowSchema.declare(read, type, node, matches ? stored : null);
        });
    }

    private ParquetNode node(int column) {
        return nodes.get(indexes.get(column));
    }
}
