package io.tailrace.jobs.internal.input.arrow;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.BatchReader;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.duckdb.DuckDbTypeSupport;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.input.ColumnNames;
import io.tailrace.jobs.internal.input.DuckDbScan;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.TableColumns;
import io.tailrace.jobs.internal.input.TableSource;
import io.tailrace.jobs.internal.input.TypeWidening;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * The stored columns of Arrow files. One that has a single type keeps it, with the first file's metadata. One whose type
 * differs is converted by DuckDB, and has the Arrow type in which that yields it.
 */
final class IpcColumns {
    private final TableColumns columns;
    private final List<Field> fields = new ArrayList<>();

    /** For each converted column, its common type. */
    private final Map<Integer, DuckDbType> converted = new TreeMap<>();

    private final Map<List<Field>, Layout> layouts = new LinkedHashMap<>();

    /** The files that have one schema. */
    final class Layout {
        private final InputFile first;
        private final List<Field> own;
        private final List<Integer> positions;

        /** The table's dictionary ids, paired with those of these files. */
        private final Map<Long, Long> ids = new HashMap<>();

        private final Map<Integer, DuckDbType> types = new HashMap<>();

        private Layout(InputFile first, List<Field> own) {
            this.first = first;
            this.own = own;
            positions = columns.positions(namesOf(own));
        }

        /** The place of a stored column in these files, or {@link TableColumns#MISSING}. */
        int position(int column) {
            return positions.get(column);
        }

        /** The fields in which to load a batch: the table's where they are kept, and dictionary ids that do not clash. */
        Schema loadedSchema() {
            Map<Long, Long> loadedIds = new HashMap<>();
            ids.forEach((table, file) -> loadedIds.put(file, table));
            long firstFree = 1
                    + fields.stream()
                            .flatMap(IpcColumns::flatten)
                            .map(Field::getDictionary)
                            .filter(Objects::nonNull)
                            .mapToLong(DictionaryEncoding::getId)
                            .max()
                            .orElse(0);
            List<Field> loaded = new ArrayList<>();
            for (Field field : own) {
                loaded.add(withIds(field, id -> loadedIds.computeIfAbsent(id, unused -> firstFree + loadedIds.size())));
            }
            for (int column = 0; column < fields.size(); column++) {
                if (position(column) != TableColumns.MISSING && !isConverted(column)) {
                    loaded.set(position(column), fields.get(column));
                }
            }
            return new Schema(loaded);
        }

        /** SQL for a converted column, from its value in a file. */
        String conversion(int column, String value, InputFile file) {
            return TypeWidening.convert(
                    value,
                    types.getOrDefault(column, DuckDbType.NULL),
                    requireNonNull(converted.get(column)),
                    "Column '" + columns.names().get(column) + "' of " + file);
        }
    }

    /** @param schemas each file's fields */
    IpcColumns(TableSource source, TableColumns columns, Function<InputFile, List<Field>> schemas) {
        this.columns = columns;
        source.input()
                .files()
                .forEach(file -> layouts.computeIfAbsent(schemas.apply(file), own -> new Layout(file, own)));
        for (int column = 0; column < columns.stored().size(); column++) {
            Field kept = keep(column, source.unionByName());
            fields.add(kept != null ? kept : convert(column, source.context()));
        }
    }

    static List<String> namesOf(List<Field> fields) {
        return fields.stream()
                .map(field -> Objects.requireNonNullElse(field.getName(), ""))
                .toList();
    }

    List<Field> fields() {
        return fields;
    }

    boolean isConverted(int column) {
        return converted.containsKey(column);
    }

    Layout layoutOf(List<Field> own) {
        return requireNonNull(layouts.get(own));
    }

    private List<Layout> holders(int column) {
        return layouts.values().stream()
                .filter(layout -> layout.position(column) != TableColumns.MISSING)
                .toList();
    }

    /** The column's field if no file's values need converting. A file that lacks it has no dictionary to give it. */
    private @Nullable Field keep(int column, boolean mayDiffer) {
        List<Layout> holders = holders(column);
        Layout first = holders.get(0);
        Field field = first.own.get(first.position(column));
        boolean missing = holders.size() < layouts.size();
        if (missing && flatten(field).anyMatch(part -> part.getDictionary() != null)) {
            return null;
        }
        Map<Layout, Map<Long, Long>> paired = new HashMap<>();
        for (Layout layout : holders) {
            Field other = layout.own.get(layout.position(column));
            paired.put(layout, new HashMap<>(layout.ids));
            if (!sameShape(field, other, requireNonNull(paired.get(layout)))) {
                if (mayDiffer) {
                    return null;
                }
                throw ColumnNames.typesDiffer(
                        columns.names().get(column), field, first.first, other, layout.first, true);
            }
            field = nullableIfEither(field, other);
        }
        paired.forEach((layout, ids) -> layout.ids.putAll(ids));
        return missing ? nullable(field) : field;
    }

    private Field convert(int column, WorkerContext context) {
        String name = columns.names().get(column);
        Map<InputFile, DuckDbType> types = new LinkedHashMap<>();
        try (DuckDbSession session = context.duckDb().session()) {
            for (Layout layout : holders(column)) {
                Schema schema = new Schema(List.of(layout.own.get(layout.position(column))));
                if (flatten(schema.getFields().get(0)).anyMatch(part -> part.getType() instanceof ArrowType.Duration)) {
                    throw JobException.refused("Column '" + name + "' of " + layout.first
                            + " holds durations, and has another type in other files: convert them to one type.");
                }
                DuckDbTypeSupport.checkReadable(schema);
                String select = session.register(
                        new BatchReader(schema, context.allocator(), () -> null), RowSchema.of(schema));
                DuckDbType type = DuckDbType.parse(
                        session.texts("DESCRIBE " + select).get(0).get(1));
                layout.types.put(column, type);
                types.put(layout.first, type);
            }
            DuckDbType common = TypeWidening.common(name, types, true);
            converted.put(column, common);
            Field field = session.schema("SELECT " + DuckDbScan.typedNull(common.toString()))
                    .getFields()
                    .get(0);
            return new Field(name, field.getFieldType(), field.getChildren());
        }
    }

    private static Stream<Field> flatten(Field field) {
        return Stream.concat(Stream.of(field), field.getChildren().stream().flatMap(IpcColumns::flatten));
    }

    /** A struct's fields have a slot even where the struct is null. */
    private static Field nullable(Field field) {
        return new Field(
                field.getName(),
                new FieldType(true, field.getType(), null, field.getMetadata()),
                field.getType() instanceof ArrowType.Struct || field.getType() instanceof ArrowType.FixedSizeList
                        ? field.getChildren().stream().map(IpcColumns::nullable).toList()
                        : field.getChildren());
    }

    private static Field withIds(Field field, UnaryOperator<Long> ids) {
        DictionaryEncoding own = field.getDictionary();
        DictionaryEncoding encoding = own == null
                ? null
                : new DictionaryEncoding(ids.apply(own.getId()), own.isOrdered(), own.getIndexType());
        return new Field(
                field.getName(),
                new FieldType(field.isNullable(), field.getType(), encoding, field.getMetadata()),
                field.getChildren().stream().map(child -> withIds(child, ids)).toList());
    }

    /** @param ids pairs the dictionary ids of the two files, whose columns must share dictionaries in the same way */
    private static boolean sameShape(Field one, Field other, Map<Long, Long> ids) {
        DictionaryEncoding own = one.getDictionary();
        DictionaryEncoding theirs = other.getDictionary();
        if (!one.getType().equals(other.getType())
                || (own == null) != (theirs == null)
                || one.getChildren().size() != other.getChildren().size()) {
            return false;
        }
        if (own != null) {
            Long paired = ids.containsValue(theirs.getId())
                    ? ids.get(own.getId())
                    : ids.computeIfAbsent(own.getId(), id -> theirs.getId());
            if (!own.getIndexType().equals(theirs.getIndexType()) || paired == null || paired != theirs.getId()) {
                return false;
            }
        }
        return IntStream.range(0, one.getChildren().size()).allMatch(i -> {
            Field child = one.getChildren().get(i);
            Field otherChild = other.getChildren().get(i);
            return sameShape(child, otherChild, ids)
                    && (!(one.getType() instanceof ArrowType.Struct)
                            || Objects.equals(child.getName(), otherChild.getName()));
        });
    }

    private static Field nullableIfEither(Field one, Field other) {
        return new Field(
                one.getName(),
                new FieldType(
                        one.isNullable() || other.isNullable(), one.getType(), one.getDictionary(), one.getMetadata()),
                IntStream.range(0, one.getChildren().size())
                        .mapToObj(i -> nullableIfEither(
                                one.getChildren().get(i), other.getChildren().get(i)))
                        .toList());
    }
}
