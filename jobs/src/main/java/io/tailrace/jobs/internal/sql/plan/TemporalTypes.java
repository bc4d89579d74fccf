package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.internal.duckdb.SqlText;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/** Finds and restores the Arrow types that SQL cannot express, at any depth: durations, and timestamps with a zone. */
public final class TemporalTypes {
    private static final ArrowType INT64 = new ArrowType.Int(Long.SIZE, true);

    private TemporalTypes() {}

    /** Those types within a field, in schema order. */
    public static Stream<ArrowType> within(Field field) {
        ArrowType type = storageType(field);
        return isTemporal(type) ? Stream.of(type) : field.getChildren().stream().flatMap(TemporalTypes::within);
    }

    /** Those types within a field, for a message. */
    public static String describe(Field field) {
        return within(field)
                .map(type -> type instanceof ArrowType.Timestamp timestamp
                        ? "a timestamp in " + timestamp.getTimezone()
                        : "a duration in " + unit(type).name().toLowerCase(Locale.ROOT) + "s")
                .distinct()
                .collect(Collectors.joining(" and "));
    }

    /**
     * An expression that gives a value the 64-bit integers which the declared type stores.
     *
     * @param exported the value's field as DuckDB exports it
     * @param timestamps whether to convert timestamps of another unit too, and not only intervals
     */
    public static String toStorage(String value, Field exported, Field declared, boolean timestamps) {
        ArrowType from = exported.getType();
        ArrowType to = storageType(decoded(declared));
        if (isTemporal(to)) {
            boolean converts = from instanceof ArrowType.Interval
                    || (timestamps && from instanceof ArrowType.Timestamp && unit(from) != unit(to));
            return !converts
                    ? value
                    : switch (unit(to)) {
                        case SECOND -> "(system.epoch_us(" + value + ") // 1000000)";
                        case MILLISECOND -> "(system.epoch_us(" + value + ") // 1000)";
                        case MICROSECOND -> "system.epoch_us(" + value + ")";
                        case NANOSECOND -> "system.epoch_ns(" + value + ")";
                    };
        }
        List<Field> children = exported.getChildren();
        List<Field> declaredChildren = decoded(declared).getChildren();
        if (children.isEmpty() || children.size() != declaredChildren.size()) {
            return value;
        }
        if (from instanceof ArrowType.Struct) {
            StringJoiner fields = new StringJoiner(", ");
            boolean converts = false;
            for (int i = 0; i < children.size(); i++) {
                String name = children.get(i).getName();
                String child = "system.struct_extract_at(" + value + ", " + (i + 1) + ")";
                String converted = toStorage(child, children.get(i), declaredChildren.get(i), timestamps);
                converts |= !converted.equals(child);
                fields.add(SqlText.identifier(name) + " := " + converted);
            }
            return converts ? "CASE WHEN " + value + " IS NOT NULL THEN system.struct_pack(" + fields + ") END" : value;
        }
        String element = toStorage("element", children.get(0), declaredChildren.get(0), timestamps);
        if (element.equals("element")) {
            return value;
        }
        String lambda = ", lambda element: " + element + ")";
        return from instanceof ArrowType.Map
                ? "system.map_from_entries(system.list_transform(system.map_entries(" + value + ")" + lambda + ")"
                : "system.list_transform(" + value + lambda;
    }

    /** The exported field with the declared durations and zones. Its buffers have the same layout and values. */
    public static Field relabel(Field exported, Field declared) {
        ArrowType type = exported.getType();
        ArrowType wanted = storageType(decoded(declared));
        if (isTemporal(wanted) && type.equals(INT64)) {
            type = wanted;
        } else if (wanted instanceof ArrowType.Timestamp zoned && type instanceof ArrowType.Timestamp) {
            type = new ArrowType.Timestamp(unit(type), zoned.getTimezone());
        }
        List<Field> children = exported.getChildren();
        List<Field> declaredChildren = decoded(declared).getChildren();
        return new Field(
                exported.getName(),
                new FieldType(exported.isNullable(), type, exported.getDictionary(), exported.getMetadata()),
                children.size() != declaredChildren.size()
                        ? children
                        : IntStream.range(0, children.size())
                                .mapToObj(i -> relabel(children.get(i), declaredChildren.get(i)))
                                .toList());
    }

    private static boolean isTemporal(ArrowType type) {
        return type instanceof ArrowType.Duration
                || (type instanceof ArrowType.Timestamp timestamp && timestamp.getTimezone() != null);
    }

    private static TimeUnit unit(ArrowType type) {
        return type instanceof ArrowType.Duration duration ? duration.getUnit() : ((ArrowType.Timestamp) type).getUnit();
    }

    private static ArrowType storageType(Field field) {
        return field.getType() instanceof ArrowType.ExtensionType extension ? extension.storageType() : field.getType();
    }

    /** DuckDB expands a run-end encoding to its values. */
    private static Field decoded(Field field) {
        return field.getType() instanceof ArrowType.RunEndEncoded ? field.getChildren().get(1) : field;
    }
}
