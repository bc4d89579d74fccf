package io.tailrace.jobs.internal.output.partition;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.ProjectedReader;
import io.tailrace.jobs.internal.duckdb.DeclaredSchema;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.input.ColumnNames;
import io.tailrace.jobs.internal.input.parquet.KeyValueMetadata;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Divides a result's columns into those that name its folders and those that its files store. Thread-safe. */
public final class PartitionColumns {
    private final List<String> names = new ArrayList<>();
    private final List<Integer> valueFields = new ArrayList<>();
    private final List<Field> valueTypes = new ArrayList<>();
    private final List<Integer> storedFields;
    private final RowSchema stored;

    /**
     * Refuses columns that cannot name folders.
     *
     * @param wanted the user's names, which may be none
     * @param valueField gives the field that holds a column's typed values, which may be a hidden one
     */
    public PartitionColumns(List<String> wanted, RowSchema rows, IntUnaryOperator valueField) {
        Set<Integer> taken = new HashSet<>();
        for (String name : wanted) {
            int column = ColumnNames.find(rows.names(), name, Path.of("the result"));
            int field = valueField.applyAsInt(column);
            Field type = rows.schema().getFields().get(field);
            if (!taken.add(column)) {
                throw JobException.refused("--partition-by names the column '" + name + "' twice.");
            }
            if (!PartitionValues.supports(type) || name.isEmpty()) {
                throw JobException.refused(
                        "Column '" + name + "' is " + rows.typeOf(field) + ", which cannot name a folder:"
                                + " give --partition-by named columns of text, numbers, booleans, dates or times.");
            }
            names.add(rows.names().get(column));
            valueFields.add(field);
            valueTypes.add(type);
        }
        storedFields = IntStream.range(0, rows.names().size())
                .filter(column -> !taken.contains(column))
                .boxed()
                .toList();
        if (!wanted.isEmpty() && storedFields.isEmpty()) {
            throw JobException.refused("--partition-by names every column, which leaves none for the files.");
        }
        stored = wanted.isEmpty() ? rows.visible() : select(rows.visible(), storedFields);
    }

    private static RowSchema select(RowSchema rows, List<Integer> columns) {
        KeyValueMetadata metadata = new KeyValueMetadata();
        metadata.add(rows.schema().getCustomMetadata());
        metadata.dropSchemas();
        DeclaredSchema declared = rows.declared();
        return new RowSchema(
                new Schema(pick(rows.schema().getFields(), columns), metadata.entries()),
                pick(rows.names(), columns),
                rows.sqlTypes().isEmpty() ? List.of() : pick(rows.sqlTypes(), columns),
                declared == null
                        ? null
                        : new DeclaredSchema(
                                pick(declared.fields(), columns),
                                () -> renumber(declared.categories().get(), columns),
                                declared.notes()));
    }

    private static <T> List<T> pick(List<T> all, List<Integer> places) {
        return places.stream().map(all::get).toList();
    }

    private static <T> Map<Integer, T> renumber(Map<Integer, T> byColumn, List<Integer> kept) {
        Map<Integer, T> renumbered = new HashMap<>(byColumn.size());
        byColumn.forEach((column, value) -> renumbered.put(kept.indexOf(column), value));
        renumbered.remove(-1);
        return renumbered;
    }

    public boolean isEmpty() {
        return names.isEmpty();
    }

    /** The columns in the files. */
    public RowSchema stored() {
        return stored;
    }

    /** The fields that writing needs, in the order that the other methods expect: the stored ones, then the values. */
    public List<Integer> projection() {
        return Stream.concat(storedFields.stream(), valueFields.stream()).toList();
    }

    /** The names of the value fields in the projection. */
    public List<String> projectedValues() {
        return IntStream.range(0, names.size())
                .mapToObj(i -> ProjectedReader.nameOf(storedFields.size() + i))
                .toList();
    }

    /** The folder of a row of the projection, ending in a slash. It is empty if there are no such columns. */
    public String folderOf(VectorSchemaRoot batch, DictionaryProvider dictionaries, int row, FolderNames folders) {
        StringBuilder path = new StringBuilder();
        for (int i = 0; i < names.size(); i++) {
            String value = PartitionValues.text(
                    valueTypes.get(i), batch.getVector(storedFields.size() + i), dictionaries, row);
            path.append(folders.of(names.get(i), value)).append('/');
        }
        return path.toString();
    }
}
