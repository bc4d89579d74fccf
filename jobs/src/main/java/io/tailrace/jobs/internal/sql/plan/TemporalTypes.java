package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.duckdb.DuckDbTypeSupport;
import java.util.List;
import java.util.Locale;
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
        ArrowType type = DuckDbTypeSupport.storageType(field);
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
     * @param timestamps whether to convert timestamps too, and not only intervals. Parquet's writer does that itself.
     */
    public static String toStorage(String value, DuckDbType type, Field declared, boolean timestamps) {
        Field field = decoded(declared);
        ArrowType wanted = DuckDbTypeSupport.storageType(field);
        if (!isTemporal(wanted)) {
            return type.children().size() != field.getChildren().size()
                    ? value
                    : type.mapChildren(
                            value,
                            (i, child) -> toStorage(
                                    child,
                                    type.children().get(i),
                                    field.getChildren().get(i),
                                    timestamps));
        }
        boolean converts = type.name().equals("INTERVAL") || (timestamps && wanted instanceof ArrowType.Timestamp);
        return !converts
                ? value
                : switch (unit(wanted)) {
                    case SECOND -> "epoch_us(" + value + ") // 1000000";
                    case MILLISECOND -> "epoch_us(" + value + ") // 1000";
                    case MICROSECOND -> wanted instanceof ArrowType.Duration ? "epoch_us(" + value + ")" : value;
                    case NANOSECOND -> type.name().equals("TIMESTAMPTZ_NS") ? value : "epoch_ns(" + value + ")";
                };
    }

    /** The exported field with the declared durations and zones, for a value that {@link #toStorage} has converted.  */
    public static Field relabel(Field exported, Field declared) {
        ArrowType type = exported.getType();
        ArrowType wanted = DuckDbTypeSupport.storageType(decoded(declared));
        if (isTemporal(wanted) && (type.equals(INT64) || type instanceof ArrowType.Timestamp)) {
            type = wanted;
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
        return type instanceof ArrowType.Duration duration
                ? duration.getUnit()
                : ((ArrowType.Timestamp) type).getUnit();
    }

    /** DuckDB expands a run-end encoding to its values. */
    private static Field decoded(Field field) {
        return field.getType() instanceof ArrowType.RunEndEncoded
                ? field.getChildren().get(1)
                : field;
    }
}
